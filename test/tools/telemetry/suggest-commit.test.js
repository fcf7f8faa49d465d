import t from 'tap'
import { linesOf, startTelemetry } from '../../helpers/telemetry.js'

const { client, newRepo } = await startTelemetry(t)
const PARSER = `// Parses.\nexport function parse(text) {\n  return text.length > 1\n}\n${linesOf('step()')}`
const repo = newRepo({
  'src/parser/parse.js': PARSER,
  'test/parse.test.js': 'check(1)\n',
  'README.md': '# Read me\n',
  'package.json': '{\n  "version": "1.0.0",\n  "dependencies": {}\n}\n',
})

/** The prompt shows the suggestion in every mode, the default one included. */
async function suggestFor(files) {
  repo.git('reset', '--hard')
  repo.write(files).git('add', '--all')
  const prompt = await client.mcp.getPrompt({
    name: 'generate_commit_message_context',
    arguments: { repo_path: repo.path },
  })
  return JSON.parse(/staged-change>>>\n(.*)\n<<<END/s.exec(prompt.messages[0].content.text)[1]).data
}

t.test('the type follows from paths first, then from the lines', async (t) => {
  const source = (text) => ({ 'src/parser/parse.js': text })
  const cases = {
    'docs: update README.md': { 'README.md': '# A new feature fixes the bug\n' },
    'docs: add guide.md': { 'docs/guide.md': 'function add() {}\n' },
    'docs(parser): update parse.js': source(PARSER.replace('Parses.', 'Reads text.')),
    'test: add to parse.test.js': { 'test/parse.test.js': 'check(1)\nfunction helper() {}\n' },
    'chore: bump version to 1.1.0': { 'package.json': repo.read('package.json').replace('1.0.0', '1.1.0') },
    'chore(.github): add ci.yml': { '.github/workflows/ci.yml': 'on: push\n' },
    'feat(cache): add Cache, lookUp': { 'src/cache/cache.js': 'export class Cache {}\nconst lookUp = (key) => key\n' },
    'fix: update parse.js': { ...source(PARSER.replace('> 1', '> 0')), 'test/parse.test.js': 'check(0)\n' },
    'refactor(parser): remove parse': source('// Parses.\n'),
    'refactor(parser): rename src/parser/parse.js to src/parser/read.js': {
      ...source(null),
      'src/parser/read.js': PARSER,
    },
  }
  for (const [message, files] of Object.entries(cases)) t.equal((await suggestFor(files)).suggested_message, message)
})

t.test('the figures are those of the staged change', async (t) => {
  const suggestion = await suggestFor({ 'README.md': '++ one\n-- two\n' })
  t.has(suggestion, { files: ['README.md'], additions: 2, deletions: 1, scope: '' })
  t.equal(suggestion.stat, repo.git('diff', '--cached', '--stat').trim())
  await t.rejects(suggestFor({}), /No staged changes/)
})
