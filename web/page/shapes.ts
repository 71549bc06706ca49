// Shapes as people type them.

/** A name or null is a free size. */
export type Size = number | string | null;
export type Shapes = [input: string, sizes: Size[]][];

function parseSize(word: string): Size {
  if (/^(\?|-1|None|null)$/.test(word)) return null;
  if (/^[A-Za-z_]\w*$/.test(word)) return word;
  if (/^\d{1,15}$/.test(word)) return Number(word);
  throw new SyntaxError(`“${word}” is no size. Write numbers or names, as in batch, 224, 224, 3`);
}

/** Brackets of either kind are optional. */
export function parseShape(text: string): Size[] {
  const words = text.replace(/^\s*[[(]|[\])]\s*$/g, "").split(/[\s,×]+/);
  return words.filter(Boolean).map(parseSize);
}
