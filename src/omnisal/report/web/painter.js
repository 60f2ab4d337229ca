// One WebGL context, which paints a scene into any number of plain canvases.

const WHOLE_CANVAS = `#version 300 es
out vec2 place;
void main() {
  place = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0;
  gl_Position = vec4(place, 0.0, 1.0);
}`;

class Painter {
  #textures = [];

  // `scale` is [[times chance, [r, g, b, a]], ...].
  constructor(shader, scale) {
    const gl = (this.gl = document.createElement("canvas").getContext("webgl2", { antialias: false, depth: false }));
    if (!gl) throw new Error("The 360° view needs WebGL 2, which this browser lacks or has turned off.");
    const program = gl.createProgram();
    const sources = [[gl.VERTEX_SHADER, WHOLE_CANVAS], [gl.FRAGMENT_SHADER, shader.replaceAll("STOPS", scale.length)]];
    for (const [kind, source] of sources) {
      const stage = gl.createShader(kind);
      gl.shaderSource(stage, source);
      gl.compileShader(stage);
      gl.attachShader(program, stage);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
    gl.useProgram(program);
    this.uniform = (name) => gl.getUniformLocation(program, name);
    gl.uniform1i(this.uniform("heat"), 1);
    gl.uniform1fv(this.uniform("levels"), scale.map(([level]) => level));
    gl.uniform4fv(this.uniform("colours"), scale.flatMap(([, colour]) => colour.map((value) => value / 255)));
  }

  load({ picture, layers }) {
    const { gl } = this;
    this.#textures.forEach((texture) => gl.deleteTexture(texture));
    this.#textures = [];
    this.#addTexture(0, gl.LINEAR_MIPMAP_LINEAR);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, picture);
    gl.generateMipmap(gl.TEXTURE_2D);
    this.texelsPerRadian = picture.height / Math.PI;
    for (const { halves, size: [rows, columns] } of layers) {
      this.#addTexture(1, gl.LINEAR);
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.R16F, columns, rows, 0, gl.RED, gl.HALF_FLOAT, halves);
    }
  }

  #addTexture(unit, filter) {
    const { gl } = this;
    this.#textures.push(gl.createTexture());
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(gl.TEXTURE_2D, this.#textures.at(-1));
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, filter);
    // Longitude wraps, which is the default; latitude must not.
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
  }

  // Fills `canvas`, and gives its 2D context in CSS pixels. `extent` holds the tangents of half the FoV.
  paint(canvas, layer, { camera, extent, opacity, unrolled = false }) {
    const { gl } = this;
    const density = Math.min(devicePixelRatio, 2);
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.ceil(side * density) || 1);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    if (gl.canvas.width < width) gl.canvas.width = width;
    if (gl.canvas.height < height) gl.canvas.height = height;
    gl.viewport(0, 0, width, height);
    gl.bindTexture(gl.TEXTURE_2D, this.#textures[1 + layer]);
    const radiansPerPixel = (2 * (unrolled ? Math.PI : extent[0])) / width;
    gl.uniform1f(this.uniform("blur"), Math.max(0, Math.log2(this.texelsPerRadian * radiansPerPixel) - 0.5));
    gl.uniformMatrix3fv(this.uniform("axes"), false, axesOf(camera).flat());
    gl.uniform2fv(this.uniform("extent"), extent);
    gl.uniform1f(this.uniform("opacity"), opacity);
    gl.uniform1i(this.uniform("unrolled"), unrolled);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    const pen = canvas.getContext("2d");
    pen.resetTransform();
    pen.drawImage(gl.canvas, 0, gl.drawingBufferHeight - height, width, height, 0, 0, width, height);
    pen.scale(density, density);
    return pen;
  }
}
