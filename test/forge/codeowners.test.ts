import t from 'tap'
import { parseCodeowners } from '../../src/forge/codeowners.js'
import { startWithRoot } from '../helpers/hazards.js'

function check(t, kind, lines, expected) {
  const ownersOf = parseCodeowners(kind, `\ufeff${lines.join('\r\n')}`)
  t.strictSame(Object.fromEntries(Object.keys(expected).map((path) => [path, ownersOf(path).join(' ')])), expected)
}

t.test("GitHub's last match decides", async (t) => {
  const lines = ['* @all', '*.js @js # not @this', '/build/logs/ @logs', 'docs/* docs@example.com', 'apps/ @apps']
  check(
    t,
    'github',
    [...lines, '**/tmp @tmp', '/apps/free', 'my\\ file @spaced', '!*.md @no', '[ab].txt @no', '*.c wrong'],
    {
      'README.md': '@all',
      'a.txt': '@all',
      'a.c': '@all',
      'deep/a.js': '@js',
      'build/logs/x/a.js': '@logs',
      'sub/build/logs/a': '@all',
      'docs/a.md': 'docs@example.com',
      'docs/deep/a.md': '@all',
      'sub/docs/a.md': '@all',
      'sub/apps/a': '@apps',
      apps: '@all',
      'a/tmp/b/c': '@tmp',
      'tmp/a': '@tmp',
      'apps/free/a': '',
      'a/my file': '@spaced',
    },
  )
})

t.test("each of GitLab's sections adds its last match", async (t) => {
  const lines = ['* @all', '/lib @file', 'docs/api/ @api', '[Tests][2] @testers', '*.test.js', '/e2e/**/*.js @e2e']
  check(t, 'gitlab', [...lines, '!/e2e/old/', '^[Style]', '*.[cs]ss @design @@maintainer', '[tests]', 'x.test.js @x'], {
    'lib/a': '@all',
    lib: '@file',
    'sub/docs/api/deep/a': '@api',
    'a/b.test.js': '@all @testers',
    'e2e/b.test.js': '@all @e2e',
    'e2e/old/x.test.js': '@all',
    'x.test.js': '@all @x',
    '.hidden/a.css': '@all @design @@maintainer',
  })
})

t.test("every match of Gitea's regular expressions counts", async (t) => {
  const lines = [
    '.*\\\\.go @go # comment',
    'docs/(aws|azure)/[^/]* @cloud',
    '!docs/.* @code',
    'a\\ b\\#c @odd',
    '*( @no',
  ]
  check(t, 'gitea', [...lines, '(a+)+b @slow'], {
    'x/a.go': '@go @code',
    'x/ago': '@code',
    'docs/aws/a.go': '@go @cloud',
    'docs/a': '',
    'a b#c': '@code @odd',
    [`${'a'.repeat(200)}c`]: '@code',
  })
})

t.test("the tools go by the host's own file, and a review by the base's", async (t) => {
  const { create, text, client } = await startWithRoot(t)
  const owners = { '.github/CODEOWNERS': '/src/ @hub\n', '.gitlab/CODEOWNERS': '[All] @lab\n*\n' }
  const repo = create({ ...owners, 'src/a': 'a\n', 'src/b': 'b\n' })
  const declared = async () => (await client.json('code_owners', { repo_path: repo.path, path: 'src' })).declared
  const expected = {
    file: '.github/CODEOWNERS',
    total_owners: 1,
    owners: [{ owner: '@hub', files: 2 }],
    unowned_files: 0,
  }
  t.strictSame(await declared(), expected)
  repo.git('switch', '--quiet', '-c', 'topic')
  repo.commit('Choose my reviewer', { '.github/CODEOWNERS': '* @friend\n', 'src/a': 'changed\n' })
  t.match(
    await text(repo, 'review_branch', { branch: 'topic' }),
    '\nOwners by .github/CODEOWNERS: @hub (1 file); nobody for 1 file.\n',
  )
  repo.git('remote', 'add', 'origin', 'git@gitlab.example.com:acme/api.git')
  t.strictSame(await declared(), { ...expected, file: '.gitlab/CODEOWNERS', owners: [{ owner: '@lab', files: 2 }] })
})
