import createClient from "openapi-fetch";
import type { components, paths } from "./schema.js";

const [baseUrl, ref] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl });
const params = { path: { ref } };

const { data } = await client.POST("/v1/models/{ref}/predict", {
  params,
  body: { rows: [{ cement: 300, plant: "north", age: null }], targets: ["strength"], include: ["std"] },
});
const answer = data as components["schemas"]["Predictions"];
const std: number | undefined = answer.std?.[0].strength;

const { error } = await client.POST("/v1/models/{ref}/predict", {
  params,
  body: { rows: [{ Cement: 300 }] },
});
const code: string | undefined = error?.code;

// @ts-expect-error: the types know what `include` may name
const wrong: components["schemas"]["PredictRequest"] = { rows: [], include: ["variance"] };

console.log(JSON.stringify({ predictions: answer.predictions, std, code }));
