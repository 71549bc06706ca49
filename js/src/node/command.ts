#!/usr/bin/env node
// The `trueshape` command, run inside the addon.

import { addon } from "./addon.js";

process.exitCode = addon.runProgram(...process.argv.slice(1));
