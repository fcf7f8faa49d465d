import { once } from 'node:events'
import { request } from 'node:http'
import { createInterface } from 'node:readline'
import { text as readText } from 'node:stream/consumers'

export const rpc = (method, params, id = 1) => ({ jsonrpc: '2.0', id, method, params })
export const toolCall = (name, args, id = 1) => rpc('tools/call', { name, arguments: args }, id)
export const cancellation = (requestId) => ({
  jsonrpc: '2.0',
  method: 'notifications/cancelled',
  params: { requestId },
})

/** One request as curl would send it, with any Host. A body that is not text goes as JSON. `agent` keeps connections. */
export async function send(
  url,
  { body, headers, method = body === undefined ? 'GET' : 'POST', signal, agent = false } = {},
) {
  const all = { ...(body !== undefined && { 'content-type': 'application/json' }), ...headers }
  const outgoing = request(url, { method, headers: all, signal, agent })
  // A refusal can close the connection before the whole body is written.
  outgoing.on('error', () => {}).end(typeof body === 'object' ? JSON.stringify(body) : body)
  const [response] = await once(outgoing, 'response')
  const text = await readText(response)
  const isJson = response.headers['content-type']?.startsWith('application/json')
  return { status: response.statusCode, headers: response.headers, text, json: isJson ? JSON.parse(text) : undefined }
}

export function post(gateway, body, headers = {}, signal = undefined) {
  return send(`${gateway.url}/mcp`, { body, headers, signal })
}

/** A raw `GET /sse`. `next()` gives each event's data in turn, and undefined at the end of the stream. */
export async function openStream(gateway, headers = {}) {
  const outgoing = request(`${gateway.url}/sse`, { headers, agent: false }).end()
  const [response] = await once(outgoing, 'response')
  const lines = createInterface({ input: response })
    .on('error', () => {})
    [Symbol.asyncIterator]()
  const next = async () => {
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      if (line.value.startsWith('data: ')) return line.value.slice('data: '.length)
    }
  }
  const endpoint = response.statusCode === 200 ? await next() : undefined
  return {
    response,
    endpoint,
    next,
    post: (body) => send(gateway.url + endpoint, { body, headers }),
    close: () => outgoing.destroy(),
  }
}

/** The value of one series on `/metrics`, named in full with its labels. */
export async function metric(gateway, series, headers = {}) {
  const { text } = await send(`${gateway.url}/metrics`, { headers })
  const line = text.split('\n').find((candidate) => candidate.startsWith(`${series} `))
  return line && Number(line.slice(series.length))
}

/** How many gits a gateway has run so far, and for how long in all. */
export async function gitUse(gateway) {
  const { text } = await send(`${gateway.url}/metrics`)
  const total = (series) => [...text.matchAll(series)].reduce((sum, [, value]) => sum + Number(value), 0)
  return {
    starts: total(/git_process_seconds_count\S* (\S+)/g),
    ms: 1000 * total(/git_process_seconds_sum\S* (\S+)/g),
  }
}
