/** One file of an `embedded:` module. */
export function unpack(files: Readonly<Record<string, string>>, name: string): Buffer {
  const packed = files[name];
  if (packed === undefined) throw new Error(`The build did not embed ${name}.`);
  // Importing zlib would slow the package's own import.
  return process.getBuiltinModule('node:zlib').brotliDecompressSync(Buffer.from(packed, 'base64'));
}
