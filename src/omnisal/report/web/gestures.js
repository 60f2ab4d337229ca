// Mouse, touch and wheel.

// `focalLength` gives the panes' current one, so that the picture keeps up with the pointer at any zoom.
function steerByPointer(stage, camera, focalLength) {
  const pointers = new Map();
  stage.addEventListener("pointerdown", (event) => {
    if (event.button || event.target.closest("button")) return;
    stage.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  });
  stage.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  stage.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    const degrees = 1 / focalLength() / RADIANS / pointers.size;
    camera.turn((last.clientX - event.clientX) * degrees, (event.clientY - last.clientY) * degrees);
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    const gap = (pointer) => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) || 1;
    if (other) camera.zoom(gap(event) / gap(last));
  });
  const onWheel = (event) => {
    event.preventDefault();
    // A wheel may count lines, and a pinch on a touchpad comes as small steps with Ctrl held.
    const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 5 : 1);
    camera.zoom(Math.exp(-clamp(pixels, -200, 200) / 600));
  };
  stage.addEventListener("wheel", onWheel, { passive: false });
}

function steerByOverview(canvas, camera) {
  const direction = ({ offsetX, offsetY }) => ({
    yaw: (offsetX / canvas.clientWidth) * 360 - 180,
    pitch: 90 - (offsetY / canvas.clientHeight) * 180,
  });
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    camera.flyTo(direction(event));
  });
  canvas.addEventListener("pointermove", (event) => {
    if (canvas.hasPointerCapture(event.pointerId)) camera.set(direction(event));
  });
}
