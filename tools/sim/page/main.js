// Joins the parts of the page, and handles the reader's mouse and keys.

class Page {
  constructor(runs) {
    const broke = (run) => run.events.some((event) => event.event === "promise_broken");
    const ordered = [...runs.filter(broke), ...runs.filter((run) => !broke(run))];
    const choice = byId("runs");
    choice.hidden = runs.length < 2;
    choice.append(...ordered.map((run) =>
      element("option", "", (broke(run) ? "broke: " : "") + run.title)));
    choice.onchange = () => this.open(ordered[choice.selectedIndex]);
    showLegend();
    this.open(ordered[0]);
    this.listenToControls();
    this.listenToPointer();
  }

  open(run) {
    this.model = new Model(run);
    this.lanes = new Lanes(this.model, (item) => this.choose(item));
    showHeading(this.model);
    showVerdict(this.model, this.reveal);
    showIncidents(this.model, this.reveal);
    const lengths = [...this.model.cells.values()].map(({ bar }) => bar.to - bar.from);
    const usual = lengths.sort((one, other) => one - other)[lengths.length >> 1];
    byId("even").checked = usual < this.model.end / 100;
    this.scale = new Scale(this.model, byId("even").checked);
    const [broken] = brokenMarks(this.model);
    if (broken) this.reveal(this.model.cells.get(broken.event.cell)?.bar ?? broken);
    else this.choose(undefined);
  }

  draw() { this.lanes.draw(this.scale, this.chosen); }

  choose(item) {
    this.chosen = item;
    showDetails(this.model, item, this.reveal);
    this.draw();
  }

  // Chooses an item that may be out of view, or lost in a crowd.
  reveal = (item) => {
    const { scale, model } = this;
    const [from, to] = [scale.place(item.from), scale.place(item.to)];
    const roomy = Math.max(3 * (to - from), 400 / model.run.events.length);
    const span = Math.min(scale.span, roomy);
    scale.show((from + to - span) / 2, span);
    item.lane.node?.scrollIntoView({ block: "center" });
    this.choose(item);
  };

  zoom(factor, across) {
    const chosen = this.chosen ? this.scale.across(this.chosen.from) : -1;
    this.scale.zoom(factor, across ?? (chosen >= 0 && chosen <= 1 ? chosen : 0.5));
    this.draw();
  }

  pan(across) {
    this.scale.pan(across);
    this.draw();
  }

  listenToControls() {
    byId("zoom-in").onclick = () => this.zoom(2);
    byId("zoom-out").onclick = () => this.zoom(0.5);
    byId("fit").onclick = () => this.zoom(0);
    byId("even").onchange = () => {
      this.scale = new Scale(this.model, byId("even").checked);
      this.draw();
    };
    byId("chart").onscroll = window.onresize = () => this.draw();
    const keys = new Map([
      ["+", () => this.zoom(2)], ["=", () => this.zoom(2)], ["-", () => this.zoom(0.5)],
      ["0", () => this.zoom(0)], ["Escape", () => this.choose(undefined)],
      ["ArrowLeft", () => this.pan(-0.2)], ["ArrowRight", () => this.pan(0.2)],
    ]);
    document.onkeydown = (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey) keys.get(event.key)?.();
    };
  }

  listenToPointer() {
    const chart = byId("chart");
    const across = (event) => {
      const { left, width } = byId("ticks").getBoundingClientRect();
      return (event.clientX - left) / width;
    };
    chart.ondblclick = (event) => this.zoom(3, across(event));
    chart.addEventListener("wheel", (event) => {
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-event.deltaY / 200), across(event));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX / 1000);
      else return;
      event.preventDefault();
    }, { passive: false });
    chart.onpointerdown = (down) => {
      let last = down;
      chart.onpointermove = (event) => {
        // A movement of a few pixels still counts as a click, and not as a drag.
        if (event.buttons !== 1 || (last === down && Math.abs(event.clientX - down.clientX) < 4)) return;
        this.pan(across(last) - across(event));
        last = event;
      };
    };
    window.onpointerup = () => { chart.onpointermove = null; };
  }
}

new Page(JSON.parse(byId("data").textContent));
