#version 300 es
// A panorama with its heat, in perspective or unrolled.
precision highp float;

const float PI = 3.14159265;
uniform sampler2D picture, heat;
uniform mat3 axes;
uniform vec2 extent; // The tangents of half the FoV, across and up.
uniform float opacity, blur, levels[STOPS];
uniform vec4 colours[STOPS];
uniform bool unrolled;
in vec2 place; // -1..1, from the bottom left.
out vec4 shown;

vec3 withHeat(vec3 ground, float value) {
  vec4 colour = colours[0];
  float contour = 0.0, pixel = fwidth(value);
  for (int stop = 1; stop < STOPS; stop++) {
    colour = mix(colour, colours[stop], clamp((value - levels[stop - 1]) / (levels[stop] - levels[stop - 1]), 0.0, 1.0));
    if (!unrolled && pixel > 1e-5) contour = max(contour, 1.0 - abs(value - levels[stop]) / pixel);
  }
  // Half opacity is the look of the overlay files; full opacity is the legend's.
  float lower = min(2.0 * opacity, 1.0), upper = max(2.0 * opacity - 1.0, 0.0);
  return mix(mix(ground, colour.rgb, mix(colour.a * lower, 1.0, upper)), vec3(1.0), 0.3 * contour * lower);
}

void main() {
  vec3 ray = axes * vec3(place * extent, 1.0);
  vec2 angles = unrolled ? place * vec2(PI, PI / 2.0) : vec2(atan(ray.x, ray.z), atan(ray.y, length(ray.xz)));
  vec2 position = 0.5 + angles / vec2(2.0 * PI, -PI);
  // An explicit level of detail: the jump in position at the seam would pick the coarsest.
  vec3 colour = withHeat(textureLod(picture, position, blur).rgb, textureLod(heat, position, 0.0).r);
  if (unrolled) {
    vec3 seen = vec3(cos(angles.y) * sin(angles.x), sin(angles.y), cos(angles.y) * cos(angles.x)) * axes;
    float outside = max(abs(seen.x) / extent.x, abs(seen.y) / extent.y) - seen.z;
    colour = mix(colour * (outside > 0.0 ? 0.8 : 1.0), vec3(1.0), max(0.0, 1.0 - abs(outside) / (1.5 * fwidth(outside))));
  }
  shown = vec4(colour, 1.0);
}
