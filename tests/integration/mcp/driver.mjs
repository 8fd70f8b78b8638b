// Puts an official client between a test and the server: node driver.mjs FLAVOUR COMMAND [ARG]...
// Each line of stdin is {id, method, params}, and each line of stdout {id, result} or {id, error}.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(`${process.env.HOLDFAST_MCP_CLIENTS}/`);
const [flavour, command, ...args] = process.argv.slice(2);
const sdk = flavour === "sdk";
const root = sdk ? "@modelcontextprotocol/sdk/client" : "@modelcontextprotocol/client";
const { Client } = require(sdk ? `${root}/index.js` : root);
const { StdioClientTransport } = require(sdk ? `${root}/stdio.js` : `${root}/stdio`);

const options = flavour === "auto" ? { versionNegotiation: { mode: "auto" } } : {};
const client = new Client({ name: "holdfast-tests", version: "1" }, options);
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const aborts = new Map();
const methods = {
  "tools/list": () => client.listTools(),
  "tools/call": (params, id) => {
    aborts.set(id, new AbortController());
    const request = { signal: aborts.get(id).signal };
    return sdk ? client.callTool(params, undefined, request) : client.callTool(params, request);
  },
  "notifications/cancelled": ({ requestId }) => aborts.get(requestId).abort(),
  describe: () => ({
    server: client.getServerVersion(),
    version: client.getNegotiatedProtocolVersion?.(),
  }),
};

async function serve({ id, method, params }) {
  try {
    return { id, result: await methods[method](params, id) };
  } catch (error) {
    return { id, error: { message: String(error) } };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  serve(JSON.parse(line)).then((answer) => answer.id && console.log(JSON.stringify(answer)));
}
await client.close();
