import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { attributeFiles } from '../../git/attributes.js'
import type { GitObject } from '../../git/caches/resolver.js'
import { findObject } from '../../git/caches/resolver.js'
import type { Commit } from '../../git/log.js'
import { readCommit } from '../../git/log.js'
import { listTree, looksBinary, streamBlob } from '../../git/objects.js'
import type { PathChoice } from '../../git/repository/paths.js'
import type { Repository } from '../../git/repository/repository.js'
import { emptyTree, resolveObject } from '../../git/revisions.js'
import { filesTooLargeToShow, showCommit } from '../../git/show.js'
import { diffOf, narrowed } from '../../operations/reading/diff.js'
import { decodeFile } from '../../operations/reading/file-text.js'
import { listSome, oneLine } from '../../output/text.js'
import { defineTool, type Repeatable, type Text } from '../define.js'
import { notingHiddenText } from '../hidden-text.js'
import { changeTable } from '../listings.js'
import { ReadPaths, StatOnly } from '../read-schemas.js'
import { RepoPath, text } from '../schemas.js'
import { commitEntry } from './commit-entry.js'

export const gitShow = defineTool({
  name: 'git_show',
  description: 'Show one commit with its patch, or with <commit>:<path> a file or directory as it was.',
  effect: 'read',
  input: Type.Object({
    repo_path: RepoPath,
    revision: text('Commit, branch, tag or <commit>:<path>'),
    paths: ReadPaths,
    stat: StatOnly,
  }),
  async run({ revision, paths = [], stat }, { repo }): Promise<Text> {
    if (revision.endsWith(':')) {
      throw new GatewayError('invalid_value', `Invalid revision: '${revision}' - the path after ':' is empty`)
    }
    const named = await resolveObject(repo, revision)
    const object = named.type === 'tag' ? ((await findObject(repo, `${named.id}^{}`)) ?? named) : named
    if (paths.length > 0 || stat) {
      if (object.type === 'commit') return partOfCommit(repo, object.id, paths, stat)
      throw new GatewayError('invalid_value', `paths and stat are for a commit, and '${revision}' is a ${object.type}.`)
    }
    if (object.type === 'commit') return commitWithPatch(repo, object.id, [])
    return { version: object.id, text: () => (object.type === 'tree' ? listing(repo, object) : content(repo, object)) }
  },
})

async function partOfCommit(repo: Repository, id: string, given: string[], stat: boolean | undefined): Promise<Text> {
  const commit = await readCommit(repo, id)
  const comparison = await narrowed(repo, { revisions: [commit.parents.split(' ')[0] || emptyTree(repo), id] }, given)
  if (!stat) return commitWithPatch(repo, id, comparison.paths ?? [])
  noteCutParent(repo, commit)
  return `${commitEntry(commit)}\n${changeTable(await diffOf(repo, comparison).files())}`
}

function noteCutParent(repo: Repository, { parents }: Commit): void {
  if (repo.layout.shallow && parents === '') {
    repo.context.note("This is a shallow clone: if this commit's parent was cut off, every file shows as added.")
  }
}

function commitWithPatch(repo: Repository, id: string, chosen: PathChoice[]): Repeatable {
  let paths: string[] = []
  async function* shown(without?: string[]): AsyncGenerator<string> {
    const { commit, changes, patch } = await showCommit(repo, id, chosen, without)
    paths = changes.flatMap(({ oldPath, path }) => [oldPath, path])
    noteCutParent(repo, commit)
    if (chosen.length > 0 && changes.length === 0) repo.context.note('This commit changes nothing in those paths.')
    let entry = commitEntry(commit)
    for await (const chunk of notingHiddenText(repo, patch, async () => changes)) {
      yield entry + chunk
      entry = ''
    }
  }
  return {
    version: JSON.stringify([id, chosen]),
    async *text() {
      let sent = 0
      try {
        for await (const chunk of shown()) {
          sent += chunk.length
          yield chunk
        }
      } catch (error) {
        if (!(error instanceof GatewayError) || error.code !== 'too_large') throw error
        const large = await filesTooLargeToShow(repo, id)
        if (large.length > 0)
          repo.context.note(
            `Left out for their size: ${listSome(large)}. git_show <commit>:<path> reads a file of any size.`,
          )
        // The second run starts with the same text as the first.
        for await (const chunk of shown(large)) {
          yield chunk.slice(Math.max(0, sent))
          sent -= chunk.length
        }
      }
    },
    // Attributes decide what counts as binary, and how hunks are headed.
    dependsOn: () => attributeFiles(repo, paths),
  }
}

async function* listing(repo: Repository, tree: GitObject): AsyncGenerator<string> {
  const entries = await listTree(repo, tree.id)
  yield entries.map(({ type, path }) => `${oneLine(path)}${type === 'blob' ? '' : '/'}\n`).join('')
}

async function* content(repo: Repository, blob: GitObject): AsyncGenerator<string> {
  let first = true
  for await (const chunk of decodeFile(streamBlob(repo, blob.id), (text) => repo.context.note(text))) {
    if (first && looksBinary(chunk)) return yield `Binary file, ${blob.size} bytes, blob ${blob.id}`
    first = false
    yield chunk
  }
}
