import { type Static, Type } from 'typebox'
import { type Api, MOST_ITEMS } from './api.js'
import type { Comment, Issue, Issues } from './forge.js'
import { CommentShape, IssueShape, Label, loginOf, Text, toComment } from './shapes.js'

/** What GitHub's and Gitea's issues have in common. Comments and labels of pull requests go this way too. */
abstract class CommonIssues implements Issues {
  protected readonly api: Api
  protected readonly path: string

  constructor(api: Api, repo: string) {
    this.api = api
    this.path = `${repo}/issues`
  }

  abstract list(words?: string): Promise<Issue[]>
  abstract comments(number: number): Promise<Comment[]>

  async get(number: number): Promise<Issue> {
    return toIssue(await this.api.get(`${this.path}/${number}`, IssueShape))
  }

  async comment(number: number, body: string): Promise<string> {
    return String((await this.api.write('POST', `${this.path}/${number}/comments`, { body }, CommentShape)).id)
  }

  async addLabels(number: number, labels: string[]): Promise<string[]> {
    const now = await this.api.write('POST', `${this.path}/${number}/labels`, { labels }, Type.Array(Label))
    return now.map(({ name }) => name)
  }
}

export class GitHubIssues extends CommonIssues {
  readonly #projectName: () => Promise<string>

  constructor(api: Api, repo: string, projectName: () => Promise<string>) {
    super(api, repo)
    this.#projectName = projectName
  }

  async list(words?: string): Promise<Issue[]> {
    const found = words ? await this.#search(words) : await this.api.all(this.path, IssueShape, { of: 'issues' })
    return found.map(toIssue).filter(({ isPullRequest }) => !isPullRequest)
  }

  async comments(number: number): Promise<Comment[]> {
    return (await this.api.all(`${this.path}/${number}/comments`, CommentShape, { of: 'comments' })).map(toComment)
  }

  /** The search covers all that the token sees, so no word may act as a qualifier such as `repo:`. */
  async #search(words: string): Promise<Static<typeof IssueShape>[]> {
    const project = await this.#projectName()
    const quoted = (words.match(/[^\s"\\]+/g) ?? []).map((word) => `"${word}"`)
    const query = { q: [`repo:${project}`, 'is:issue', ...quoted].join(' ') }
    const Found = Type.Object({ ...IssueShape.properties, repository_url: Text })
    // The search has a rate limit of its own, of 30 requests a minute.
    const found = await this.api.all('/search/issues', Found, { of: 'issues', under: 'items', query, most: 100 })
    return found.filter(({ repository_url }) => repository_url.endsWith(`/repos/${project}`))
  }
}

export class GiteaIssues extends CommonIssues {
  /** Gitea's own index takes several words as one phrase, so each is asked for by itself, the longest first. */
  async list(words?: string): Promise<Issue[]> {
    const each = [...new Set(words?.match(/\S+/g))].sort((a, b) => b.length - a.length)
    const search = async (q: string | undefined): Promise<Issue[]> => {
      const query = { type: 'issues', state: q ? 'all' : 'open', q }
      return (await this.api.all(this.path, IssueShape, { of: 'issues', query })).map(toIssue)
    }
    let found = await search(each.shift())
    for (const word of each) {
      const holds = ({ title, body }: Issue): boolean => `${title}\n${body}`.toLowerCase().includes(word.toLowerCase())
      // The others may have it in a comment.
      const more = new Set(found.every(holds) ? [] : (await search(word)).map(({ number }) => number))
      found = found.filter((issue) => holds(issue) || more.has(issue.number))
    }
    return found
  }

  /** This list has no pages. */
  async comments(number: number): Promise<Comment[]> {
    const comments = await this.api.get(`${this.path}/${number}/comments`, Type.Array(CommentShape))
    if (comments.length > MOST_ITEMS) this.api.noteCut('comments')
    return comments.slice(0, MOST_ITEMS).map(toComment)
  }
}

function toIssue(issue: Static<typeof IssueShape>): Issue {
  return {
    number: issue.number,
    url: issue.html_url,
    title: issue.title,
    body: issue.body ?? '',
    author: loginOf(issue.user),
    labels: (issue.labels ?? []).map((label) => (typeof label === 'string' ? label : (label.name ?? ''))),
    state: issue.state === 'open' ? 'open' : 'closed',
    isPullRequest: Boolean(issue.pull_request),
  }
}
