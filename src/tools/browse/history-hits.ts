import { type Commit, streamListed } from '../../git/log.js'
import { commitsMentioning } from '../../git/pickaxe.js'
import { OutOfTime } from '../../git/process/stream-until.js'
import { LineSearch } from '../../history/text/line-search.js'
import { type Find, searchCommits } from '../../history/text/search.js'
import type { Walk } from '../../history/text/walk.js'
import type { LineQuery } from '../../output/finder.js'
import { prettyJson } from '../../output/fit-json.js'
import { mapStrings } from '../../output/redact.js'
import { listSome } from '../../output/text.js'
import type { ToolContext } from '../context.js'
import { OpenMatches } from './open-matches.js'

/** Shares of the call's time: until the search stops, and until a last look at older messages does. */
const SEARCH_SHARE = 0.75
const MESSAGES_SHARE = 0.9
const MOST_FILES = 10
const MOST_MENTIONS = 10
/** Finds are checked for secrets this many at a time, so that git reads one's files while another's are judged. */
const CHECKED_AT_ONCE = 4
const LARGEST_GROUP = 64
/** Of a result's size, the room for its notes and its cursor. */
const RESERVED_BYTES = 1500

interface Hit {
  repository?: string
  commit: string
  author: string
  date: string
  subject: string
  in_message: boolean
  files: string[]
}

/** The commits that one search finds, over one repository or several, as far as the count, the size and the time allow. */
export class HistoryHits {
  readonly hits: Hit[] = []
  /** Set once the search has stopped early. */
  whyStopped: 'the list was full' | 'time ran out' | undefined
  readonly #search: LineSearch
  readonly #open: OpenMatches
  readonly #most: number
  readonly #stopAt: number
  readonly #lastLookAt: number
  #room: number

  constructor({ deadline, settings }: ToolContext, asked: LineQuery, most: number) {
    const now = Date.now()
    this.#search = new LineSearch(asked)
    this.#open = new OpenMatches(asked)
    this.#most = most
    this.#stopAt = now + (deadline - now) * SEARCH_SHARE
    this.#lastLookAt = now + (deadline - now) * MESSAGES_SHARE
    this.#room = settings.maxOutputBytes - RESERVED_BYTES
  }

  /** Searches a walk from the place `start` on. Gives the place to go on from, if it stopped early. */
  async search(context: ToolContext, walk: Walk, start: number, repository?: string): Promise<number | undefined> {
    const group = Math.min(LARGEST_GROUP, this.#most + 1 - this.hits.length)
    const request = { search: this.#search, walk, start, group, stopAt: this.#stopAt }
    let next = start
    try {
      for await (const { finds, end } of searchCommits(context, request)) {
        for await (const { position, hit } of this.#checked(context, finds)) {
          next = position
          if (hit && !this.#add(context, { ...(repository !== undefined && { repository }), ...hit })) return next
          next++
        }
        next = end
      }
      return undefined
    } catch (error) {
      if (!(error instanceof OutOfTime)) throw error
      this.whyStopped = 'time ran out'
      context.partial(
        0.5,
        `Time ran out after the newest ${next} commits${repository ? ` of ${repository}` : ''}. Call again with the cursor, or narrow it with path, since or a range.`,
      )
      if (start === 0) await this.#noteOlderMentions(context, walk)
      return next
    }
  }

  #add({ redact, note }: ToolContext, found: Hit): boolean {
    const hit = { ...found, files: found.files.slice(0, MOST_FILES) }
    // A list that was cut to size afterwards would lose commits that the cursor has passed.
    this.#room -= Buffer.byteLength(prettyJson([[mapStrings(hit, (text) => redact(text))]]))
    if (this.hits.length === this.#most || (this.#room < 0 && this.hits.length > 0)) {
      this.whyStopped = 'the list was full'
      return false
    }
    if (found.files.length > MOST_FILES) note(`files names at most ${MOST_FILES} for each commit.`)
    this.hits.push(hit)
    return true
  }

  /** A find is a hit only if it has a match outside secrets. */
  async *#checked(context: ToolContext, finds: Find[]): AsyncGenerator<{ position: number; hit: Hit | undefined }> {
    const ids = finds.map(({ id }) => id)
    for await (const commits of streamListed(context.repo, ids)) {
      while (commits.length > 0) {
        if (Date.now() > this.#lastLookAt) throw new OutOfTime()
        const checks = commits.splice(0, CHECKED_AT_ONCE).map(async (commit) => {
          const find = finds.shift() as Find
          return { position: find.position, hit: await this.#hitOf(context, commit, find) }
        })
        yield* await Promise.all(checks)
      }
    }
  }

  async #hitOf(context: ToolContext, commit: Commit, find: Find): Promise<Hit | undefined> {
    if (find.tooLarge) {
      context.partial(
        0.8,
        `The changes of ${commit.shortId} were not searched: git needs more memory for them than --max-git-memory-bytes allows.`,
      )
    }
    const in_message = find.inMessage && (await this.#open.inMessage(context, commit.message))
    const files = await this.#open.files(context, find, MOST_FILES + 1)
    if (!in_message && files.length === 0) return undefined
    const { id, authorName: author, authorDate: date, subject } = commit
    return { commit: id, author, date, subject, in_message, files }
  }

  /** Spares a caller who looks for an old message the search of all the changes before it. */
  async #noteOlderMentions(context: ToolContext, { byAuthor, ...query }: Walk): Promise<void> {
    const older: string[] = []
    try {
      for await (const commit of commitsMentioning(context.repo, this.#search.sieve, query, this.#lastLookAt)) {
        if (this.hits.some((hit) => hit.commit === commit.id)) continue
        if ((await byAuthor?.([commit], (one) => `${one.authorName} <${one.authorEmail}>`))?.length === 0) continue
        if (!(await this.#open.inMessage(context, commit.message))) continue
        if (older.push(commit.shortId) === MOST_MENTIONS) break
      }
    } catch (error) {
      if (!(error instanceof OutOfTime)) throw error
    }
    if (older.length > 0) context.note(`Older commits with that text in their message include ${listSome(older)}.`)
  }
}
