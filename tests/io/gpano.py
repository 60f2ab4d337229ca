"""Writing pictures with GPano tags."""

from PIL import Image


def crop_tags(left, top, width, height, full_height):
    return {
        "FullPanoWidthPixels": 2 * full_height,
        "FullPanoHeightPixels": full_height,
        "CroppedAreaLeftPixels": left,
        "CroppedAreaTopPixels": top,
        "CroppedAreaImageWidthPixels": width,
        "CroppedAreaImageHeightPixels": height,
    }


def save_tagged(path, pixels, tags, elements=False):
    attributes = "" if elements else " ".join(f'GPano:{key}="{value}"' for key, value in tags.items())
    children = "".join(f"<GPano:{key}>{value}</GPano:{key}>" for key, value in tags.items()) if elements else ""
    xmp = (
        '<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" {attributes}>{children}'
        '</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>\0'
    )
    Image.fromarray(pixels).save(path, xmp=xmp.encode(), quality=98, subsampling=0, lossless=True)
    return path
