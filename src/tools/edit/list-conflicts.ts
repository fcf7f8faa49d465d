import { createReadStream } from 'node:fs'
import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { entryAt } from '../../files/stamps.js'
import { decodeName, type IndexEntry, IndexFile } from '../../git/files/index-file.js'
import { listTrackedFiles } from '../../git/ls-files.js'
import { mergeBlobs } from '../../git/merge-file.js'
import { splitStream } from '../../git/process/records.js'
import { sequenceUnderWay } from '../../git/repository/in-progress.js'
import { choosePaths } from '../../operations/paths.js'
import { generatedFiles } from '../../operations/reading/generated-files.js'
import { count, listSome, oneLine } from '../../output/text.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { optionalText, RepoPath } from '../schemas.js'
import { workingFile } from '../working-file.js'

const LEGEND = 'In each hunk, ours follows <<<<<<<, base follows ||||||| and theirs follows =======.'
const IN_REBASE = ' In a rebase, ours is the new base and theirs is your commit.'
const FOLDED = 'Folded: a lock or generated file, best made again from its source. Pass it as path for its hunks.'

interface Hunk {
  firstLine: number
  lines: string[]
}

export const listConflicts = defineTool({
  name: 'list_conflicts',
  description: 'Show each unresolved conflict with its base, ours and theirs.',
  effect: 'read',
  mode: 'local-write',
  input: Type.Object({
    repo_path: RepoPath,
    path: optionalText('A file, folder or glob; a lock file is shown only if named'),
  }),
  async run({ path = '.' }, context) {
    const { repo } = context
    repo.requireWorkTree()
    const all = [...(await IndexFile.read(repo)).list('conflicted')].map(
      ([name, stages]) => [decodeName(name), stages] as const,
    )
    const [asked = ''] = await choosePaths(repo, [path], [undefined])
    const chosen = new Set(asked === '' ? all.map(([name]) => name) : await listTrackedFiles(repo, asked))
    const files = new Map(all.filter(([name]) => chosen.has(name)))
    const sequence = await sequenceUnderWay(repo)
    if (files.size === 0 && all.length > 0)
      return `No conflicts in that path, but in ${listSome(all.map(([name]) => name))}.`
    if (files.size === 0) {
      const onward = context.has('git_continue') ? ': git_continue goes on' : ''
      return `No conflicts.${sequence ? ` A ${sequence} is under way${onward}.` : ''}`
    }
    const folded = await generatedFiles(
      repo,
      [...files.keys()].filter((name) => name !== asked),
    )
    return (async function* () {
      const legend = folded.size < files.size ? ` ${LEGEND}` : ''
      yield `${count(files.size, 'file')} in conflict${sequence ? ` in a ${sequence}` : ''}.${legend}${sequence === 'rebase' ? IN_REBASE : ''}\n`
      for (const [name, stages] of files) {
        yield `\n## ${oneLine(name)}\n${folded.has(name) ? `${FOLDED} ${howToChoose(context)}` : await describeFile(context, name, stages)}\n`
      }
    })()
  },
})

function howToChoose({ has }: ToolContext): string {
  if (has('change_files'))
    return 'To take one side whole, use change_files with action "restore" and from "ours" or "theirs".'
  return `Keep, write or remove the file, then ${has('git_add') ? 'git_add' : 'stage'} it.`
}

async function describeFile(context: ToolContext, path: string, stages: IndexEntry[]): Promise<string> {
  const [base, ours, theirs] = [1, 2, 3].map((number) => stages.find(({ stage }) => stage === number)?.id)
  const sides = Object.entries({ base, ours, theirs })
    .map(([side, id]) => `${side}: ${id ?? 'absent'}`)
    .join(', ')
  const whole = `${sides}\n${context.has('git_show') ? 'git_show shows a side by its id. ' : ''}${howToChoose(context)}`
  if (!ours || !theirs)
    return `${base ? 'Deleted' : 'Absent'} in ${[!ours && 'ours', !theirs && 'theirs'].filter(Boolean).join(' and ')}. ${whole}`
  if (stages.some(({ mode }) => !mode.startsWith('100'))) return `A link or a submodule. ${whole}`
  const inFile = await hunksOnDisk(context, path)
  // As they stand in the file, they can be passed to edit_file.
  if (inFile.length > 0 && inFile.every(({ lines }) => lines.some((line) => line.startsWith('|||||||')))) {
    return inFile
      .map(({ firstLine, lines }) => `Lines ${firstLine}-${firstLine + lines.length - 1}:\n${lines.join('\n')}`)
      .join('\n')
  }
  const merged = await mergeBlobs(context.repo, { base, ours, theirs }).catch((error) => {
    if (error instanceof GatewayError && /binary/.test(error.message)) return undefined
    throw error
  })
  if (merged === undefined) return `Binary. ${whole}`
  const state =
    inFile.length > 0
      ? `The file has markers, without base, at lines ${inFile.map(({ firstLine }) => firstLine).join(', ')}.`
      : `The file has no markers now; if it is resolved, ${context.has('git_add') ? 'git_add' : 'stage'} it.`
  return [
    `${state} The conflicts as git found them:`,
    ...(await findHunks(context.redactLines([merged]))).flatMap(({ lines }) => lines),
  ].join('\n')
}

async function hunksOnDisk(context: ToolContext, path: string): Promise<Hunk[]> {
  const { absolute } = await workingFile(context, `${context.repo.top}/${path}`, false)
  return entryAt(absolute)?.isFile() ? findHunks(context.redactLines(createReadStream(absolute, 'utf8'))) : []
}

async function findHunks(text: AsyncIterable<string>): Promise<Hunk[]> {
  const hunks: Hunk[] = []
  let open: Hunk | undefined
  let number = 0
  for await (const lines of splitStream(text, '\n')) {
    for (const line of lines) {
      number++
      if (/^<{7,}( |$)/.test(line)) open = { firstLine: number, lines: [] }
      open?.lines.push(line)
      if (!open || !/^>{7,}( |$)/.test(line)) continue
      hunks.push(open)
      open = undefined
    }
  }
  return hunks
}
