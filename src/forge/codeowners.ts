import { re2 } from '../output/re2.js'
import type { ForgeKind } from './settings.js'

/** Where each host looks for the file. The first that exists counts. */
export const CODEOWNERS_PATHS: Record<ForgeKind, string[]> = {
  github: ['.github/CODEOWNERS', 'CODEOWNERS', 'docs/CODEOWNERS'],
  gitlab: ['CODEOWNERS', 'docs/CODEOWNERS', '.gitlab/CODEOWNERS'],
  gitea: ['CODEOWNERS', 'docs/CODEOWNERS', '.gitea/CODEOWNERS'],
}

export const GITLAB_SECTION = /^\^?\[([^\]]+)\](?:\[\d+\])?(?=\s|$)(.*)/

type OwnersOf = (path: string) => string[]

interface Rule {
  matches(path: string): boolean
  owners: string[]
}

/** Reads a CODEOWNERS file as that host does. A line that it would pass over is passed over. */
export function parseCodeowners(kind: ForgeKind, text: string): OwnersOf {
  const lines = text.split('\n').map((line) => line.trim())
  return { github, gitlab, gitea }[kind](lines.filter((line) => line !== '' && !line.startsWith('#')))
}

/** Patterns as in `.gitignore`, without negation or ranges. The last match decides, even if it names nobody. */
function github(lines: string[]): OwnersOf {
  const rules = lines.flatMap((line): Rule[] => {
    const [pattern = '', ...owners] = wordsOf(line.replace(/\s#.*/, ''))
    if (pattern.startsWith('!') || /(?<!\\)\[/.test(pattern) || !owners.every(isOwner)) return []
    const start = /\/./.test(pattern) ? '' : '**/'
    // Unlike in git, `docs/*` leaves the folders in docs out.
    const inside = pattern.endsWith('/') ? '/.*' : pattern.endsWith('/*') ? '' : '(?:/.*)?'
    return [{ matches: globMatcher(start + pattern.replace(/^\/|\/$/g, ''), inside), owners }]
  })
  return (path) => rules.findLast((rule) => rule.matches(path))?.owners ?? []
}

/** The last match of each section counts. A pattern that does not start with `/` matches at any depth. */
function gitlab(lines: string[]): OwnersOf {
  const sections = new Map<string, (Rule & { excludes: boolean })[]>()
  let [name, usual] = ['codeowners', [] as string[]]
  for (const line of lines) {
    const [, heading, defaults = ''] = GITLAB_SECTION.exec(line) ?? []
    if (heading) {
      name = heading.toLowerCase()
      usual = wordsOf(defaults).filter(isOwner)
      continue
    }
    const [pattern = '', ...words] = wordsOf(line.replace(/^!/, ''))
    const glob = (pattern.startsWith('/') ? pattern.slice(1) : `**/${pattern}`).replace(/(^|\/)$/, '$1**/*')
    // A final `**` is no more than `*` here.
    const matches = globMatcher(glob.replace(/\*\*$/, '*'), '')
    const rules = sections.get(name) ?? []
    rules.push({ matches, owners: words.length > 0 ? words.filter(isOwner) : usual, excludes: line.startsWith('!') })
    sections.set(name, rules)
  }
  return (path) =>
    [...sections.values()].flatMap((rules) => {
      const matching = rules.filter((rule) => rule.matches(path))
      return matching.some(({ excludes }) => excludes) ? [] : (matching.at(-1)?.owners ?? [])
    })
}

/** Regular expressions over the whole path, of which every match counts. With `!`, a rule is for all other files. */
function gitea(lines: string[]): OwnersOf {
  const rules = lines.flatMap((line): Rule[] => {
    const words = wordsOf(/^(?:\\.|[^\\#])*/.exec(line)?.[0] ?? '')
    const [pattern = '', ...owners] = words.map((word) => word.replace(/\\(.)/g, '$1'))
    const test = compile(`^${pattern.replace(/^!/, '')}$`)
    return test ? [{ matches: (path) => test(path) !== pattern.startsWith('!'), owners }] : []
  })
  return (path) => rules.flatMap((rule) => (rule.matches(path) ? rule.owners : []))
}

const wordsOf = (line: string): string[] => line.match(/(?:\\.|\S)+/g) ?? []
const isOwner = (word: string): boolean => /^[^@#]*@@?[^@]+$/.test(word)

const WILDCARDS: Record<string, string> = { '**/': '(?:.*/)?', '/**': '/.*', '*': '[^/]*', '**': '[^/]*', '?': '[^/]' }
const GLOB_PART = /(?<=^|\/)\*\*\/|\/\*\*$|\*\*?|\?|\[[^\]]+\]|\\?./gs

function globMatcher(glob: string, ending: string): Rule['matches'] {
  const source = glob.replace(GLOB_PART, (part) =>
    part.length > 2 && part.startsWith('[')
      ? part.replace('[!', '[^')
      : (WILDCARDS[part] ?? re2().quote(part.replace(/^\\(?=.)/, ''))),
  )
  const test = compile(`^${source}${ending}$`)
  // Most rules are about other files, which a plain search tells much faster.
  const [longest = ''] = glob.split(/\[[^\]]+\]|\*+\/?|[?\\]/).sort((one, other) => other.length - one.length)
  return (path) => path.includes(longest) && test?.(path) === true
}

/** RE2 takes time in proportion to the path, whatever the repository's pattern. */
function compile(source: string): Rule['matches'] | undefined {
  try {
    const pattern = re2().compile(source)
    return (path) => pattern.matcher(path).find()
  } catch {
    return undefined
  }
}
