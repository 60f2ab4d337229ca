// Where the viewer looks. Angles are degrees, with omnisal's signs; vectors are (right, up, forward).

const RADIANS = Math.PI / 180;
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const wrap = (yaw) => yaw - 360 * Math.round(yaw / 360);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const halfTangent = (angle) => Math.tan((angle / 2) * RADIANS);

function toVector(yaw, pitch) {
  const ring = Math.cos(pitch * RADIANS);
  return [ring * Math.sin(yaw * RADIANS), Math.sin(pitch * RADIANS), ring * Math.cos(yaw * RADIANS)];
}

const axesOf = ({ yaw, pitch }) => [toVector(yaw + 90, 0), toVector(yaw, pitch + 90), toVector(yaw, pitch)];

class Camera {
  static FOVS = [20, 140];
  static FLIGHT_MS = 600;
  yaw = 0;
  pitch = 0;
  fov = 100; // Across a pane's longer side.
  #flight = 0;

  constructor(onChange) {
    this.onChange = onChange;
  }

  set({ yaw = this.yaw, pitch = this.pitch, fov = this.fov }) {
    cancelAnimationFrame(this.#flight);
    Object.assign(this, { yaw: wrap(yaw), pitch: clamp(pitch, -90, 90), fov: clamp(fov, ...Camera.FOVS) });
    this.onChange();
  }

  turn(right, up) {
    this.set({ yaw: this.yaw + right, pitch: this.pitch + up });
  }

  zoom(factor) {
    this.set({ fov: (2 * Math.atan(halfTangent(this.fov) / factor)) / RADIANS });
  }

  flyTo({ yaw, pitch, fov = this.fov }) {
    if (matchMedia("(prefers-reduced-motion)").matches) return this.set({ yaw, pitch, fov });
    const from = { ...this };
    const start = performance.now();
    const step = () => {
      const time = Math.min(1, (performance.now() - start) / Camera.FLIGHT_MS);
      const done = time * time * (3 - 2 * time);
      this.set({
        yaw: from.yaw + done * wrap(yaw - from.yaw),
        pitch: from.pitch + done * (pitch - from.pitch),
        fov: from.fov + done * (fov - from.fov),
      });
      if (time < 1) this.#flight = requestAnimationFrame(step);
    };
    step();
  }

  // In pixels, for a pane of this size.
  focalLength(width, height) {
    return Math.max(width, height) / 2 / halfTangent(this.fov);
  }

  // A function from vectors to a pane's pixels, which gives null for what is behind.
  projection(width, height) {
    const [right, up, forward] = axesOf(this);
    const focal = this.focalLength(width, height);
    return (vector) => {
      const depth = dot(vector, forward) / focal;
      return depth > 1e-6 ? [width / 2 + dot(vector, right) / depth, height / 2 - dot(vector, up) / depth] : null;
    };
  }
}
