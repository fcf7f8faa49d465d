// Writes docs/tools.md and test/snapshots/tools/ from the tool declarations.
// With --check it writes nothing, and fails when they are out of date. Each tool's example is a real call, whose result
// is kept because ids and times differ in each run. --examples makes all of them anew.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { build } from 'esbuild'
import { runExamples } from './reference/run-examples.js'

const EXAMPLES = 'test/snapshots/examples.json'
const SNAPSHOTS = 'test/snapshots/tools'
/** Many tools take these, so the page explains them once. */
const SHARED_ARGUMENTS = {
  cursor: 'Continues a truncated text: pass the value from its last line, with the same other arguments',
  session_id: "The id from `session_start`. Without it, the connection's session",
  confirmation_id: 'From a preview, to carry it out. It works once',
  confirm: 'With `confirmation_id`; `false` declines',
}

const { TOOLS, RESOURCES, PROMPTS, describeTool, ERRORS, AGENT_PRESET, SANDBOX_PRESET, isInPreset } =
  await importDeclarations()
const kept = process.argv.includes('--examples') ? {} : JSON.parse(readFileSync(EXAMPLES, 'utf8'))
const examples = TOOLS.every(({ name }) => name in kept) ? kept : { ...(await runExamples()), ...kept }
const files = new Map([
  [EXAMPLES, `${JSON.stringify(examples, null, 2)}\n`],
  ['docs/tools.md', referencePage()],
  ...TOOLS.map((tool) => [`${SNAPSHOTS}/${tool.name}.json`, `${JSON.stringify(describeTool(tool), null, 2)}\n`]),
])
const existing = existsSync(SNAPSHOTS) ? readdirSync(SNAPSHOTS).map((name) => `${SNAPSHOTS}/${name}`) : []
const stale = [...new Set([...files.keys(), ...existing])].filter(
  (path) => !existsSync(path) || readFileSync(path, 'utf8') !== files.get(path),
)

if (!process.argv.includes('--check')) {
  mkdirSync(SNAPSHOTS, { recursive: true })
  for (const path of stale) files.has(path) ? writeFileSync(path, files.get(path)) : rmSync(path)
} else if (stale.length > 0) {
  console.error(`Out of date; run npm run docs:\n${stale.join('\n')}`)
  process.exitCode = 1
}

async function importDeclarations() {
  // Inside the package, so that its dependencies resolve.
  const outfile = resolve(`dist/declarations-${process.pid}.js`)
  const contents = ['tools/table', 'tools/tool', 'tools/selection', 'errors']
    .map((name) => `export * from './src/${name}.ts'`)
    .join('\n')
  await build({
    stdin: { contents, resolveDir: '.' },
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
  })
  return import(pathToFileURL(outfile)).finally(() => rmSync(outfile))
}

function referencePage() {
  const toolsets = [...new Set(TOOLS.map(({ toolset }) => toolset))]
  const toolsIn = (name) => TOOLS.filter(({ toolset }) => toolset === name)
  const link = (name) => `[${code(name)}](#${name})`
  const described = (heading, items, key) =>
    table(
      [heading, 'Gives'],
      items.map((item) => [code(item[key]), prose(item.description)]),
    )
  const blocks = [
    '# Tools',
    'Most agents need only the `agent` preset, which comes first on this page. Choose it with `--toolsets agent`, ' +
      "with `/mcp?toolsets=agent` or in a principal's `toolsets`. The name of a toolset or of a single tool can stand there too.",
    table(
      ['Job', 'Tools of the preset'],
      Object.entries(AGENT_PRESET).map(([job, names]) => [job, names.map(link).join(', ')]),
    ),
    `An agent that has a shell needs only the \`sandbox\` preset: ${SANDBOX_PRESET.map(link).join(', ')}.`,
    'Every tool also belongs to one toolset. With none named, a caller gets them all.',
    table(
      ['Toolset', 'Tools'],
      toolsets.map((name) => [
        link(name),
        toolsIn(name)
          .map((tool) => link(tool.name))
          .join(', '),
      ]),
    ),
    'Each entry names the least [mode](configuration.md#modes) that offers the tool. A required argument is **bold**. ' +
      '`null` in an optional one means absent, and a number, boolean or list may come as a string. ' +
      '`repo_path`, `working_dir`, `repo_root` and `repo` mean the same on every tool, and the usual synonyms work without being listed, ' +
      'such as `ref` for a revision, `path` for `paths` and `since` for `start_timestamp`. ' +
      'A write refuses any other unknown argument. A read refuses one that names a revision, a path or a filter, and says that it ignored the rest.',
    'The examples are real calls on a small repository, with long results cut at `…`. `npm run docs` writes this page. These arguments are common:',
    table(
      ['Argument', 'Meaning'],
      Object.entries(SHARED_ARGUMENTS).map(([name, meaning]) => [code(name), meaning]),
    ),
    '## agent',
    ...Object.values(AGENT_PRESET)
      .flat()
      .flatMap((name) => toolEntry(TOOLS.find((tool) => tool.name === name))),
    ...toolsets.flatMap((name) => {
      const others = toolsIn(name).filter((tool) => !isInPreset(tool.name))
      return [
        `## ${name}`,
        ...(others.length > 0 ? others.flatMap(toolEntry) : ['All its tools are in the preset, above.']),
      ]
    }),
    '## Resources and prompts',
    'Each takes an optional `repo_path`; a resource takes it as `?repo_path=`.',
    described('Resource', RESOURCES, 'uri'),
    described('Prompt', PROMPTS, 'name'),
    '## Error codes',
    'The code appears in the audit record and the metrics. A `protocol` failure is JSON-RPC error -32602. ' +
      'The others are results with `isError: true`, or an HTTP status when the request is refused before a tool is reached.',
    table(
      ['Code', 'Kind', 'Meaning'],
      Object.entries(ERRORS).map(([name, { kind, meaning }]) => [code(name), kind, meaning]),
    ),
  ]
  return `${blocks.join('\n\n')}\n`
}

function toolEntry(tool) {
  const { name, description, annotations, inputSchema } = describeTool(tool)
  const { properties, required = [] } = inputSchema
  const traits = [
    `Mode ${code(tool.mode)}`,
    annotations.destructiveHint && 'destructive',
    annotations.openWorldHint && 'open world',
    tool.declaration.session === 'required' && 'needs a session',
  ]
  const shared = Object.keys(SHARED_ARGUMENTS).filter((key) => key in properties)
  const rows = argumentRows(
    Object.entries(properties).filter(([key]) => !shared.includes(key)),
    required,
  )
  if (!examples[name]) throw new Error(`Add an example of ${name} to scripts/reference/examples.js`)
  const { args, text, isError } = examples[name]
  const also = shared.length > 0 ? ` Also takes ${shared.map(code).join(', ')}.` : ''
  return [
    `### ${name}`,
    prose(description),
    `${traits.filter(Boolean).join(', ')}. Returns ${resultName(tool)}.${also}`,
    ...(rows.length > 0 ? [table(['Argument', 'Type', 'Meaning'], rows)] : []),
    ['````text', `> ${name} ${JSON.stringify(args)}`, isError ? `Error: ${text}` : text, '````'].join('\n'),
  ]
}

/** The members of a list's items follow it, as `changes[].path`. */
function argumentRows(fields, required, prefix = '') {
  return fields.flatMap(([key, field]) => [
    [
      required.includes(key) ? `**${code(prefix + key)}**` : code(prefix + key),
      typeName(field),
      prose(field.description),
    ],
    ...argumentRows(Object.entries(field.items?.properties ?? {}), field.items?.required ?? [], `${key}[].`),
  ])
}

function resultName({ format, declaration }) {
  if (format === 'envelope') return 'a [telemetry envelope](telemetry.md#confidence)'
  return format === 'json' ? `JSON with ${Object.keys(declaration.output.properties).map(code).join(', ')}` : 'text'
}

function typeName({ type, items, enum: choices, minimum, maximum }) {
  if (choices) return choices.map(code).join(', ')
  if (type === 'array') return `list of ${typeName(items)}`
  return maximum === undefined ? type : `${type}, ${minimum ?? 0} to ${maximum}`
}

function table(headings, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`
  return [headings, headings.map(() => '---'), ...rows].map(line).join('\n')
}

function code(text) {
  return `\`${text}\``
}

/** Descriptions are plain text, in which Markdown would take `<path>` for a tag and `*` for emphasis. */
function prose(text = '') {
  return text.replace(/[<*]/g, '\\$&')
}
