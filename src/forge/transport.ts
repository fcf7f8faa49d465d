import { readFileSync } from 'node:fs'
import { rootCertificates } from 'node:tls'
import { type Dispatcher, EnvHttpProxyAgent, request } from 'undici'
import { SERVER_INFO } from '../version.js'

/** The call that talks to a host. */
export interface ForgeCall {
  control: { readonly stopped: boolean; throwIfStopped(): void; beginWriting(): void }
  host: { network: Record<string, string> }
  stallSeconds?: number | undefined
  note(text: string): void
}

export interface Exchange {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE'
  url: URL
  headers: Record<string, string>
  body?: string | undefined
  /** Keeps only about this many bytes of the body's end. */
  tailBytes?: number | undefined
}

export interface Received {
  status: number
  header(name: string): string | undefined
  text: string
  /** The body's start was dropped. */
  isTail: boolean
}

export class OversizedError extends Error {}

const MAX_REPLY_BYTES = 16 * 1024 ** 2
const MAX_LOG_BYTES = 256 * 1024 ** 2
/** A call is stopped through shared memory, which raises no event. */
const STOP_POLL_MS = 50

let dispatcher: Dispatcher | undefined

/** Trusts the certificates that git does, and takes the same proxies. */
function dispatcherFor({ GIT_SSL_CAINFO, SSL_CERT_FILE }: Record<string, string>): Dispatcher {
  if (dispatcher) return dispatcher
  const file = GIT_SSL_CAINFO || SSL_CERT_FILE
  const tls = file ? { ca: [...rootCertificates, readFileSync(file, 'utf8')] } : {}
  dispatcher = new EnvHttpProxyAgent({ connect: tls, requestTls: tls })
  return dispatcher
}

/** One request, sent once. It follows no redirect, and ends when the call is stopped or the host falls silent. */
export async function exchange(call: ForgeCall, { url, tailBytes, ...options }: Exchange): Promise<Received> {
  call.control.throwIfStopped()
  const abort = new AbortController()
  const watch = setInterval(() => call.control.stopped && abort.abort(), STOP_POLL_MS)
  const patience = Math.ceil((call.stallSeconds ?? 0) * 1000)
  try {
    const { statusCode, headers, body } = await request(url, {
      ...options,
      headers: { 'user-agent': `${SERVER_INFO.name}/${SERVER_INFO.version}`, ...options.headers },
      dispatcher: dispatcherFor(call.host.network),
      signal: abort.signal,
      headersTimeout: patience,
      bodyTimeout: patience,
    })
    return { status: statusCode, header: (name) => headers[name]?.toString(), ...(await readBody(body, tailBytes)) }
  } finally {
    clearInterval(watch)
    call.control.throwIfStopped()
  }
}

async function readBody(body: AsyncIterable<Buffer>, tailBytes?: number): Promise<{ text: string; isTail: boolean }> {
  const limit = tailBytes ? MAX_LOG_BYTES : MAX_REPLY_BYTES
  const chunks: Buffer[] = []
  let [total, kept] = [0, 0]
  for await (const chunk of body) {
    total += chunk.length
    if (total > limit) throw new OversizedError(`it is larger than ${limit / 1024 ** 2} MB`)
    chunks.push(chunk)
    kept += chunk.length
    while (tailBytes && kept - (chunks[0]?.length ?? 0) >= tailBytes) kept -= chunks.shift()?.length ?? 0
  }
  return { text: Buffer.concat(chunks).toString(), isTail: kept < total }
}
