import t from 'tap'
import { startManaged, upstream, web } from '../helpers/clones.js'
import { importCommits } from '../helpers/fast-import.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { storedText } from '../helpers/text-index.js'
import { until } from '../helpers/wait.js'

t.test(
  'a force-push takes commits out of the text index with no search, though a local branch holds them',
  async (t) => {
    const commits = Array.from({ length: 25 }, (_, at) => ({ time: 1_700_000_000 + at, files: { a: `line ${at}\n` } }))
    const { bare, person, publish } = upstream(
      {},
      importCommits(TestRepository.create(), commits).clone({ flags: ['--bare'] }),
    )
    const leak = publish({ leak: 'hush-hush\n' })
    const cache = tempFolder()
    const { ann } = await startManaged(t, { url: bare.path }, { cache_dir: cache })
    await ann.text('git_create_branch', { ...web, branch_name: 'early' })
    const found = async (revision) =>
      (await ann.json('search_history', { ...web, query: 'hush', revision })).commits.map(({ commit }) => commit)
    t.strictSame(await found('early'), [leak])
    await until(() => storedText(cache).includes('hush-hush'))

    person.git('reset', '--quiet', '--hard', 'HEAD~')
    publish({ clean: 'spotless\n' })
    await until(() => storedText(cache).includes('spotless'))
    t.notMatch(storedText(cache), 'hush-hush')
    t.match(storedText(cache), 'line 24')
    t.strictSame(await found('early'), [leak], 'git still answers for the branch')
  },
)
