#!/usr/bin/env node
// The `trueshape` command, run inside the engine.

import { core } from "./core.js";

void Promise.resolve(core.runProgram(process.argv.slice(1))).then((status) => process.exit(status));
