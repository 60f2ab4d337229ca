// The 360° view of one card. The address's fragment says which, so that links and the back button work.

class Viewer {
  dialog = byId("viewer");
  camera = new Camera(() => this.redraw());
  panes = [];
  #frame = 0;
  #cameFromGallery = false;

  constructor(shader, scale) {
    this.newPainter = () => new Painter(shader, scale);
    steerByPointer(byId("stage"), this.camera, () => this.camera.focalLength(...(this.panes[0]?.size ?? [1, 1])));
    steerByOverview(byId("overview"), this.camera);
    new ResizeObserver(() => this.redraw()).observe(byId("stage"));
    byId("settings").oninput = () => this.redraw();
    byId("previous").onclick = () => this.step(-1);
    byId("next").onclick = () => this.step(1);
    byId("close").onclick = () => this.dialog.close();
    this.dialog.onclose = () => this.#leave();
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("hashchange", () => {
      this.#cameFromGallery ||= !this.dialog.open;
      this.#follow();
    });
    for (const card of document.querySelectorAll(".card[data-scene]")) card.firstElementChild.href = `#${card.id}`;
    this.#follow();
  }

  get cards() {
    return [...document.querySelectorAll(".card[data-scene]:not([hidden])")];
  }

  get #addressed() {
    const card = byId(location.hash.slice(1));
    return card?.dataset.scene ? card : null;
  }

  #follow() {
    if (this.#addressed) this.show(this.#addressed);
    else this.dialog.close();
  }

  #leave() {
    if (this.dialog.open) return;
    if (this.#addressed && this.#cameFromGallery) history.back();
    else if (this.#addressed) history.replaceState(null, "", location.href.split("#")[0]);
    this.#cameFromGallery = false;
    this.card.firstElementChild.focus();
  }

  step(by) {
    const { cards } = this;
    const card = cards[cards.indexOf(this.card) + by];
    if (!card) return;
    history.replaceState(null, "", `#${card.id}`);
    this.show(card);
  }

  async show(card) {
    this.card = card;
    this.#describe(card);
    this.dialog.ariaBusy = "true";
    if (!this.dialog.open) {
      this.#arrange([], "Loading…");
      this.dialog.showModal();
    }
    try {
      const scene = await loadScene(card.dataset.scene);
      if (card !== this.card) return;
      this.#ensurePainter().load(scene);
      this.#arrange(scene.layers);
      this.camera.set(this.panes[0].opening);
      this.draw();
    } catch (error) {
      if (card !== this.card) return;
      this.#arrange([], error.message);
    }
    this.dialog.ariaBusy = "false";
  }

  // Phones take the context away from a page in the background.
  #ensurePainter() {
    if (!this.painter || this.painter.gl.isContextLost()) {
      this.painter = this.newPainter();
      this.painter.gl.canvas.addEventListener("webglcontextlost", () => this.dialog.open && this.show(this.card));
    }
    return this.painter;
  }

  #describe(card) {
    const { cards } = this;
    const place = cards.indexOf(card);
    byId("name").textContent = card.querySelector(".name").textContent;
    const details = [...card.querySelectorAll(".facts, .warning")];
    byId("about").replaceChildren(byId("name"), ...details.map((detail) => detail.cloneNode(true)));
    byId("place").textContent = place < 0 ? "" : `${place + 1} / ${cards.length}`;
    byId("previous").disabled = place <= 0;
    byId("next").disabled = place === cards.length - 1;
  }

  #arrange(layers, message = "") {
    this.panes = layers.map((layer, number) => new Pane(layer, number, this.camera));
    Object.assign(byId("message"), { textContent: message, hidden: !message });
    byId("stage").replaceChildren(...this.panes.map((pane) => pane.element), byId("message"));
    byId("fixations").parentElement.hidden = !layers.some((layer) => layer.fixations.length);
    byId("overview").style.visibility = layers.length ? "" : "hidden";
    const button = (name, place, onclick) => {
      const title = `yaw ${place.yaw.toFixed(1)}°, pitch ${place.pitch.toFixed(1)}°`;
      return element("button", { title, onclick }, `${name} `, element("span", {}, percent(place.share)));
    };
    const { opening, hotspots = [] } = layers[0] ?? {};
    byId("places").replaceChildren(
      ...(opening ? [button("Opening view", opening, () => this.camera.flyTo(this.panes[0].opening))] : []),
      ...hotspots.map((hotspot, rank) => button(`Hotspot ${rank + 1}`, hotspot, () => this.camera.flyTo(hotspot))),
    );
  }

  #press(event) {
    const onSlider = event.target === byId("opacity") && /^(Arrow|Page)/.test(event.key);
    if (!this.dialog.open || onSlider || event.ctrlKey || event.metaKey || event.altKey) return;
    const { camera } = this;
    const [pane] = this.panes;
    const hotspot = pane?.layer.hotspots[event.key - 1];
    const angle = camera.fov / 20;
    const action = {
      arrowleft: () => camera.turn(-angle, 0),
      arrowright: () => camera.turn(angle, 0),
      arrowup: () => camera.turn(0, angle),
      arrowdown: () => camera.turn(0, -angle),
      "+": () => camera.zoom(1.25),
      "=": () => camera.zoom(1.25),
      "-": () => camera.zoom(0.8),
      0: () => pane && camera.flyTo(pane.opening),
      n: () => this.step(1),
      p: () => this.step(-1),
      m: () => byId("marks").click(),
      f: () => byId("fixations").click(),
    }[event.key.toLowerCase()] ?? (hotspot && (() => camera.flyTo(hotspot)));
    if (!action) return;
    event.preventDefault();
    action();
  }

  redraw() {
    const { yaw, pitch, fov } = this.camera;
    const degrees = (angle) => `${Math.round(angle) || 0}°`;
    byId("direction").textContent = `yaw ${degrees(yaw)} · pitch ${degrees(pitch)} · FoV ${degrees(fov)}`;
    this.#frame ||= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    if (!this.dialog.open || !this.panes.length) return;
    const opacity = byId("opacity").value / 100;
    const settings = { opacity, marks: byId("marks").checked, fixations: byId("fixations").checked };
    for (const pane of this.panes) pane.draw(this.painter, settings);
    this.painter.paint(byId("overview"), 0, { camera: this.camera, extent: this.panes[0].extent, opacity, unrolled: true });
  }
}
