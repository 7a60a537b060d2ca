const HEAD_BYTES = 256 * 1024;
const TAIL_BYTES = 768 * 1024;

/** Keeps the start and the end of a stream, in a megabyte however long it gets. */
export class BoundedOutput {
  readonly #head: Buffer[] = [];
  readonly #tail: Buffer[] = [];
  #headBytes = 0;
  #tailBytes = 0;
  #dropped = 0;

  add(chunk: Buffer): void {
    if (this.#headBytes < HEAD_BYTES) {
      this.#head.push(chunk);
      this.#headBytes += chunk.length;
      return;
    }
    this.#tail.push(chunk);
    this.#tailBytes += chunk.length;
    while (this.#tailBytes > TAIL_BYTES && this.#tail.length > 1) {
      const { length } = this.#tail.shift() ?? [];
      this.#tailBytes -= length;
      this.#dropped += length;
    }
  }

  toString(): string {
    if (this.#dropped === 0) return Buffer.concat([...this.#head, ...this.#tail]).toString();
    // Drop the partial lines around the gap too, since half of a secret would not be recognised and redacted.
    const head = Buffer.concat(this.#head).toString();
    const tail = Buffer.concat(this.#tail).toString();
    return `${head.slice(0, head.lastIndexOf('\n') + 1)}[${this.#dropped} bytes left out]${tail.slice(Math.max(0, tail.indexOf('\n')))}`;
  }
}
