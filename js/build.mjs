// Builds what the package ships: the addon into js/native, and the TypeScript into js/dist.
// The addon is built in build/, so it links the objects that `make` has compiled.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const js = dirname(fileURLToPath(import.meta.url));
const require = createRequire(import.meta.url);
const folderOf = (name) => dirname(require.resolve(`${name}/package.json`));

// npm's own output goes to stdout.
function run(program, ...words) {
  execFileSync(program, words, { cwd: dirname(js), stdio: ["ignore", 2, 2] });
}

for (const folder of ["dist", "native"]) rmSync(join(js, folder), { recursive: true, force: true });

const headers = [folderOf("node-addon-api"), join(folderOf("node-api-headers"), "include")];
const settings = process.env.CMAKE_ARGS?.split(" ").filter(Boolean) ?? [];
settings.push("-DTRUESHAPE_NODE=ON", `-DTRUESHAPE_NODE_HEADERS=${headers.join(";")}`);
run("cmake", "--preset", "release", ...settings);
run("cmake", "--build", "build", "--target", "trueshape_node");
run("cmake", "--install", "build", "--component", "node", "--prefix", js, "--strip");
run(process.execPath, join(folderOf("typescript"), "bin", "tsc"), "--project", js);
