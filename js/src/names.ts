// Care with the names that a model gives its files.

// Whatever lies between here and a server's disk may decode a name, more than once.
function fullyDecoded(name: string): string {
  const done: string[] = [];
  for (const character of name) {
    done.push(character);
    // Decoding an escape may complete another that starts before it.
    while (done.at(-3) === "%" && /^[\da-f]{2}$/i.test(done.slice(-2).join(""))) {
      done.push(String.fromCharCode(parseInt(done.splice(-3).slice(1).join(""), 16)));
    }
  }
  return done.join("");
}

function partsOf(name: string): string[] {
  // Parsers of URLs drop tabs and line ends, and some servers fold wide dots and slashes.
  const plain = (text: string) => text.replace(/[\t\n\r]/g, "").normalize("NFKC");
  return plain(fullyDecoded(plain(name))).split(/[/\\]/);
}

/** Whether a file system, a parser of URLs or a server could take a part of `name` for `..`. */
export function climbs(name: string): boolean {
  return partsOf(name).some((part) => /^\.\.[^!-\uffff]*($|[\0?#;])/.test(part));
}

/** Whether `name` climbs, is absolute, is a URL, or is no name at all. */
export function leavesFolder(name: string): boolean {
  return climbs(name) || partsOf(name).includes("");
}
