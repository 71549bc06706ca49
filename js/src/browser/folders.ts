// An engine's files, which are in memory.

import type { FileSystem } from "../wasm/emscripten.js";

export type Bytes = Uint8Array<ArrayBuffer>;

/** The methods of Folders, as they are when it may be in a worker. */
export type AnyFolders = {
  [Name in keyof Folders]: (
    ...given: Parameters<Folders[Name]>
  ) => ReturnType<Folders[Name]> | Promise<ReturnType<Folders[Name]>>;
};

export class Folders {
  constructor(private readonly files: FileSystem) {}

  create(folder: string): void {
    this.files.mkdirTree(folder);
  }

  /** The contents must not change afterwards. */
  write(path: string, contents: Bytes): void {
    this.create(path.slice(0, path.lastIndexOf("/")));
    this.files.writeFile(path, contents, { canOwn: true });
  }

  read(path: string): Bytes {
    return this.files.readFile(path);
  }

  /** The files at any depth, by their paths within the folder. */
  list(folder: string): string[] {
    return this.#entries(folder).flatMap((name) => {
      const path = `${folder}/${name}`;
      return this.#isFolder(path) ? this.list(path).map((inner) => `${name}/${inner}`) : [name];
    });
  }

  remove(path: string): void {
    if (this.#isFolder(path)) {
      for (const name of this.#entries(path)) this.remove(`${path}/${name}`);
      this.files.rmdir(path);
    } else {
      this.files.unlink(path);
    }
  }

  #entries(folder: string): string[] {
    return this.files.readdir(folder).filter((name) => name !== "." && name !== "..");
  }

  #isFolder(path: string): boolean {
    return this.files.isDir(this.files.stat(path).mode);
  }
}
