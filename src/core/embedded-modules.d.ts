/** `scripts/embedded.ts` makes these modules. */
declare module 'embedded:*' {
  /** Each file's bytes by its name, compressed with Brotli and in base64. */
  const files: Readonly<Record<string, string>>;
  export default files;
}
