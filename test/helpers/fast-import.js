/**
 * Writes many commits with one git process, and checks out the last on `main`. Each commit has `time`, and may have
 * `zone`, `author`, `branch`, `parents` (positions in the list; by default the one before) and `files` (null removes one).
 * With `whole`, `files` is its entire tree.
 */
export function importCommits(repo, commits) {
  const data = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`
  const stream = commits.map((commit, at) => {
    const { time, zone = '+0000', author = 'Test Author <author@example.com>', files = {} } = commit
    const { parents = at === 0 ? [] : [at - 1], whole = false, branch = 'main' } = commit
    return [
      `reset refs/heads/${branch}\ncommit refs/heads/${branch}\nmark :${at + 1}\n`,
      `author ${author} 1000000000 +0000\ncommitter Test Author <author@example.com> ${time} ${zone}\n`,
      data(`Commit ${at}`),
      ...parents.map((parent, which) => `${which === 0 ? 'from' : 'merge'} :${parent + 1}\n`),
      whole ? 'deleteall\n' : '',
      ...Object.entries(files).map(([path, content]) =>
        content === null ? `D ${JSON.stringify(path)}\n` : `M 100644 inline ${JSON.stringify(path)}\n${data(content)}`,
      ),
    ].join('')
  })
  repo.git('fast-import', '--quiet', '--force', { input: stream.join('') })
  repo.git('reset', '--quiet', '--hard')
  return repo
}
