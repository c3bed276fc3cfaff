// Uses a server with the TypeScript SDK, and prints what came back. Arguments: BASE TOKEN.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [base, token] = process.argv.slice(2);
const errors = [];

async function connect(path) {
  const client = new Client({ name: "typescript-test", version: "1" });
  client.onerror = (error) => errors.push(String(error));
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(base + path), { requestInit }));
  return client;
}

const library = await connect("/mcp/rooms/library");
const world = await connect("/mcp");
// Once it has listed the tools, the SDK checks every result against its output schema.
const tools = (await library.listTools()).tools.map((tool) => tool.name);
const found = await library.callTool({ name: "find", arguments: { query: "tides", engine: "hn" } });
const failed = await library.callTool({ name: "find", arguments: { query: "x", before: "soon" } });
const look = await world.callTool({ name: "look", arguments: {} });
console.log(JSON.stringify({ tools, found, failed, look, errors }));
await Promise.all([library.close(), world.close()]);
