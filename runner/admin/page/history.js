// What the page has seen since it was opened. The run keeps only totals.

const keptTime = 5 * 60_000;
// Counts move in batches, so a rate is taken over a few seconds.
const rateTime = 2500;

export class History {
  points = [];
  #recent = [];

  add(time, pipeline) {
    const before = this.#recent.findLastIndex((seen) => seen.time <= time - rateTime);
    this.#recent = [...this.#recent.slice(Math.max(before, 0)), { time, pipeline }];
    const [first] = this.#recent;
    const rate = (i, name) => ((pipeline.nodes[i][name] - first.pipeline.nodes[i][name]) * 1000) / (time - first.time || 1);
    this.rates = pipeline.nodes.map((_, i) => Object.fromEntries(["in", "out", "retries", "seconds"].map((name) => [name, rate(i, name)])));
    if (time === first.time) return;

    const leaving = (role) => this.rates.reduce((sum, { out }, i) => sum + (pipeline.nodes[i].role === role ? out : 0), 0);
    const { lag_offsets: offsets, queue_jobs: jobs } = pipeline.totals;
    this.points = [
      ...this.points.filter((point) => point.time > time - keptTime),
      { time, read: leaving("source"), written: leaving("sink"), offsets, jobs },
    ];
  }
}
