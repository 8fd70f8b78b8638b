// Maps a time to a place between 0 and 1, and keeps the part that is in view.

function formatTime(seconds, digits = 3) {
  if (seconds < 600) return `${seconds.toFixed(digits)} s`;
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const fraction = digits > 0 ? (seconds % 1).toFixed(digits).slice(1) : "";
  return `${Math.floor(seconds / 3600)}:${two(seconds / 60 % 60)}:${two(seconds % 60)}${fraction}`;
}

// Reads a rising curve, given by its corners, in either direction.
function interpolate(from, to, value) {
  let low = 0;
  let high = from.length - 1;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (from[middle] <= value) low = middle; else high = middle;
  }
  return to[low] + (to[high] - to[low]) * (value - from[low]) / (from[high] - from[low]);
}

class Scale {
  static MARGIN = 0.02;
  static NARROWEST = 1e-9;

  // `even` gives each gap between events room by its logarithm, so a cell of a millisecond and an
  // hour of quiet can be seen together.
  constructor(model, even) {
    const times = even ? [...new Set(model.run.events.map((event) => event.t))] : [];
    this.even = times.length > 2;
    this.times = this.even ? times : [0, model.end || 1];
    let sum = 0;
    const sums = this.times.map((time, index) =>
      (sum += index === 0 ? 0 : Math.log1p((time - this.times[index - 1]) / 0.002)));
    this.places = sums.map((place) => place / sum);
    this.fit();
  }

  place(time) { return interpolate(this.times, this.places, time); }

  time(place) { return interpolate(this.places, this.times, place); }

  // How far across the view a time lies.
  across(time) { return (this.place(time) - this.left) / this.span; }

  fit() { this.show(0, Infinity); }

  show(left, span) {
    this.span = Math.max(Scale.NARROWEST, Math.min(span, 1 + 2 * Scale.MARGIN));
    this.left = Math.max(-Scale.MARGIN, Math.min(left, 1 + Scale.MARGIN - this.span));
  }

  zoom(factor, across) {
    const span = Math.max(Scale.NARROWEST, this.span / factor);
    this.show(this.left + (this.span - span) * across, span);
  }

  pan(across) { this.show(this.left + across * this.span, this.span); }

  // About `count` times to label, each with the digits that tell it from its neighbours.
  ticks(count) {
    const at = (index) => this.time(Math.max(0, Math.min(1, this.left + this.span * index / count)));
    const digits = (step) => Math.max(0, Math.min(9, Math.ceil(-Math.log10(step))));
    if (this.even) {
      return Array.from({ length: count },
        (_, index) => ({ time: at(index), digits: digits((at(index + 1) - at(index)) / 10) }));
    }
    const least = (at(count) - at(0)) / count;
    if (!(least > 0)) return [];
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least * 0.99);
    const first = Math.ceil(at(0) / step);
    return Array.from({ length: count + 1 },
      (_, index) => ({ time: (first + index) * step, digits: digits(step) }));
  }
}
