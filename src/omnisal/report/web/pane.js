// One map in perspective, with what is marked on it.

const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(share < 0.095 ? 1 : 0)}%`;

// Strings among the children become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

class Pane {
  constructor(layer, number, camera) {
    Object.assign(this, { layer, number, camera });
    this.canvas = element("canvas", { role: "img", ariaLabel: layer.label });
    this.value = element("span", { className: "value" });
    this.markers = layer.hotspots.map((hotspot, rank) => {
      const title = `Hotspot ${rank + 1}: ${percent(hotspot.share)} of attention`;
      return element("button", { className: "marker", title, tabIndex: -1, onclick: () => camera.flyTo(hotspot) }, rank + 1);
    });
    const tag = element("div", { className: "tag" }, element("b", {}, layer.label), " · ", this.value);
    this.element = element("div", { className: "pane" }, this.canvas, ...this.markers, tag);
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  get extent() {
    return this.size.map((side) => side / 2 / this.camera.focalLength(...this.size));
  }

  // The opening view, wide enough for its whole frame and a margin.
  get opening() {
    const { layer: { opening }, size: [width, height] } = this;
    if (!opening) return { yaw: 0, pitch: 0 };
    const [tall, wide] = opening.fov.map(halfTangent);
    const tangent = 1.08 * Math.max(width, height) * Math.max(wide / width, tall / height);
    return { ...opening, fov: (2 * Math.atan(tangent)) / RADIANS };
  }

  draw(painter, { opacity, marks, fixations }) {
    const { camera, layer, extent, size } = this;
    const pen = painter.paint(this.canvas, this.number, { camera, extent, opacity });
    const project = camera.projection(...size);
    const visible = (point) => point?.every((at, axis) => at >= 0 && at <= size[axis]);
    if (fixations) drawDots(pen, layer.fixations.map(project).filter(visible), clamp(camera.focalLength(...size) / 120, 1.3, 4));
    if (marks && layer.opening) drawFrame(pen, layer.opening, project);
    if (marks) drawCrosshair(pen, size[0] / 2, size[1] / 2);
    layer.hotspots.forEach(({ yaw, pitch }, rank) => {
      const [marker, point] = [this.markers[rank], project(toVector(yaw, pitch))];
      marker.hidden = !(marks && visible(point));
      if (!marker.hidden) Object.assign(marker.style, { left: `${point[0]}px`, top: `${point[1]}px` });
    });
    this.value.textContent = `${valueAt(layer, camera).toFixed(1)}× chance`;
  }
}

function drawDots(pen, points, radius) {
  Object.assign(pen, { fillStyle: "#4ff0ff", strokeStyle: "#002b33", lineWidth: radius / 3 });
  for (const point of points) {
    pen.beginPath();
    pen.arc(...point, radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }
}

// In short pieces, because a side may pass behind the camera.
function drawFrame(pen, view, project) {
  const [right, up, forward] = axesOf(view);
  const [tall, wide] = view.fov.map(halfTangent);
  pen.beginPath();
  let joined = false;
  for (let degrees = 0; degrees <= 360; degrees += 3) {
    const [x, y] = [Math.cos(degrees * RADIANS), Math.sin(degrees * RADIANS)];
    const reach = Math.max(Math.abs(x), Math.abs(y));
    const point = project(forward.map((ahead, axis) => ahead + (right[axis] * x * wide + up[axis] * y * tall) / reach));
    if (point) pen[joined ? "lineTo" : "moveTo"](...point);
    joined = Boolean(point);
  }
  pen.setLineDash([8, 6]);
  strokeOutlined(pen);
  pen.setLineDash([]);
}

function drawCrosshair(pen, x, y) {
  pen.beginPath();
  for (const [across, down] of [[7, 0], [0, 7]]) {
    pen.moveTo(x - across, y - down);
    pen.lineTo(x + across, y + down);
  }
  strokeOutlined(pen);
}

function strokeOutlined(pen) {
  Object.assign(pen, { strokeStyle: "#0006", lineWidth: 3 }).stroke();
  Object.assign(pen, { strokeStyle: "#fffd", lineWidth: 1.25 }).stroke();
}
