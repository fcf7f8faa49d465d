import { createHash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { GatewayError } from '../src/errors.js'
import { Stamps } from '../src/files/stamps.js'
import { type PageRequest, pageFooter, readPages } from '../src/output/paging.js'
import type { RedactionCounts } from '../src/output/redact.js'
import { defuseMarkers, markUntrusted } from '../src/output/untrusted.js'
import type { Repeatable, Resumable, Text } from '../src/tools/define.js'
import { type CallState, redactor, settings } from './call-state.js'

interface ShownPage {
  text: string
  truncated: boolean
  redactions: RedactionCounts
  /** The cursor that asks for this page. */
  cursor: string | undefined
}

type KeptPage = ShownPage & { stamps: Stamps }

/** Of the time left, what a call may spend on the pages after its own. */
const AHEAD_SHARE = 0.2

const sizeCalculation = ({ text }: KeptPage): number => text.length + 1000
const firstPages = new LRUCache<string, KeptPage>({ maxSize: 8_000_000, sizeCalculation })
// Their age only frees the memory; the key and the stamps say whether one is right.
const laterPages = new LRUCache<string, KeptPage>({
  maxSize: 24_000_000,
  sizeCalculation,
  ttl: 600_000,
  ttlAutopurge: true,
})

/** One page of a tool's text: redacted, marked and within the size limit. */
export async function presentText(result: Text, call: CallState): Promise<string> {
  if (typeof result === 'string') return show(await onePage([result], call), call)
  if (Symbol.asyncIterator in result) return show(await onePage(result, call), call)
  if (call.task.args.cursor !== undefined) return show(await laterPage(result, call), call)
  return show(await (isRepeatable(result) ? firstPage(result, call) : onePage(result.text(), call)), call)
}

/** A message or a preview: cut without a cursor, since the call cannot be repeated for more. */
export async function presentMessage(message: string, call: CallState): Promise<string> {
  return show(await onePage([message], call, { continuable: false }), call)
}

function isRepeatable(result: Repeatable | Resumable): result is Repeatable {
  return typeof result.version === 'string'
}

function show({ text, truncated, redactions }: ShownPage, { trace }: CallState): string {
  Object.assign(trace, { truncated, redactions })
  return text
}

function toKeep(page: ShownPage, stamps: Stamps): KeptPage {
  // A slice would keep the whole of its source in memory.
  return { ...page, text: Buffer.from(page.text).toString(), stamps }
}

async function firstPage(result: Repeatable, call: CallState): Promise<ShownPage> {
  const key = [call.task.name, call.repo?.layout.serial, result.version, ...call.notes].join('\0')
  const kept = firstPages.get(key)
  if (kept?.stamps.fresh) return kept
  const stamps = new Stamps()
  const page = await onePage(result.text(), call, { version: result.version })
  firstPages.set(key, toKeep(page, stamps.add(...(result.dependsOn?.() ?? []))))
  return page
}

/** Git cannot start in the middle of its output. So a caller who reads on gets the next pages made in the same run. */
async function laterPage(result: Repeatable | Resumable, call: CallState): Promise<ShownPage> {
  const { task, repo } = call
  const stamps = new Stamps()
  const version = isRepeatable(result) ? result.version : await result.version()
  if (version === undefined) return onePage(result.text(), call)
  const { cursor, ...args } = task.args
  const shapes = [task.name, args, task.tools, repo?.layout.serial, repo?.settings, [...call.notes]]
  const key = createHash('sha256').update(JSON.stringify(shapes)).update(version).digest('base64')
  // Being read does not make a page worth keeping: its reader has gone on.
  const kept = laterPages.peek(key + cursor)
  if (kept?.stamps.fresh) return kept
  const pages = await pagesInTime(
    pagesOf(result.text(), call, { version: isRepeatable(result) ? version : undefined, readsAhead: true }),
    call,
  )
  for (const path of (await result.dependsOn?.()) ?? []) stamps.add(path)
  // The farthest go in first, and so are the first to make room.
  for (const page of pages.toReversed()) laterPages.set(key + page.cursor, toKeep(page, stamps))
  return pages[0] as ShownPage
}

/** Neither a failure nor a slow git beyond the first page costs the caller that page. */
async function pagesInTime(source: AsyncIterable<ShownPage>, { git, task }: CallState): Promise<ShownPage[]> {
  const pages: ShownPage[] = []
  let timer: NodeJS.Timeout | undefined
  try {
    for await (const page of source) {
      pages.push(page)
      timer ??= setTimeout(() => git.control.endGroups(), (task.deadline - Date.now()) * AHEAD_SHARE)
    }
  } catch (error) {
    if (pages.length === 0 || !(error instanceof GatewayError)) throw error
  } finally {
    clearTimeout(timer)
  }
  return pages
}

type Options = Pick<PageRequest, 'version' | 'readsAhead'> & { continuable?: boolean }

async function onePage(
  chunks: AsyncIterable<string> | string[],
  call: CallState,
  options?: Options,
): Promise<ShownPage> {
  for await (const page of pagesOf(chunks, call, options)) return page
  throw new Error('A text gave no page')
}

async function* pagesOf(
  chunks: AsyncIterable<string> | string[],
  call: CallState,
  { continuable = 'cursor' in (call.tool?.input.properties ?? {}), ...request }: Options = {},
): AsyncGenerator<ShownPage> {
  const { trace, task } = call
  async function* withRemarks(): AsyncGenerator<string> {
    yield* chunks
    for (const note of [...call.notes, ...call.limits.map(({ reason }) => reason)]) yield `\nNote: ${note}`
  }
  async function* cleaned(source: AsyncIterable<string>): AsyncGenerator<string> {
    for await (const chunk of redactor.stream(source, trace.redactions)) yield defuseMarkers(chunk)
  }
  let cursor = continuable ? (task.args.cursor as string | undefined) : undefined
  for await (const cut of readPages(
    withRemarks(),
    { ...request, maxBytes: settings.maxOutputBytes, cursor },
    cleaned,
  )) {
    const redactions = { ...trace.redactions }
    const marked = markUntrusted(cut.text, redactions)
    const footer = pageFooter(cut, continuable)
    const text = marked === cut.text || footer === '' ? marked + footer : `${marked}\n${footer.trimStart()}`
    yield { text, truncated: footer !== '', redactions, cursor }
    cursor = cut.cursor
  }
}
