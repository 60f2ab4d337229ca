// A picture's pixels and maps. They come in a script, because a page on disk may neither fetch a file nor hand a
// picture file to WebGL.

async function loadScene(address) {
  const script = Object.assign(document.createElement("script"), { src: address });
  await new Promise((done) => {
    script.onload = script.onerror = done;
    document.head.append(script);
  });
  script.remove();
  if (!script.scene) throw new Error(`${address} is missing or damaged. Run the command again to write it.`);
  const picture = Object.assign(new Image(), { src: script.scene.picture });
  await picture.decode();
  const layers = script.scene.layers.map((layer) => ({
    ...layer,
    halves: new Uint16Array(Uint8Array.from(atob(layer.values), (letter) => letter.charCodeAt(0)).buffer),
    fixations: layer.fixations.map((direction) => toVector(...direction)),
  }));
  return { ...script.scene, picture, layers };
}

// Times chance in a direction, interpolated as the shader does.
function valueAt({ halves, size: [rows, columns] }, { yaw, pitch }) {
  const x = ((yaw + 180) / 360) * columns - 0.5 + columns;
  const y = clamp(((90 - pitch) / 180) * rows - 0.5, 0, rows - 1);
  const cell = (row, column) => fromHalf(halves[row * columns + (column % columns)]);
  const between = (read, at) => read(Math.floor(at)) * (1 - (at % 1)) + read(Math.ceil(at)) * (at % 1);
  return between((row) => between((column) => cell(row, column), x), y);
}

function fromHalf(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  return exponent ? 2 ** (exponent - 15) * (1 + fraction) : 2 ** -14 * fraction;
}
