import type { Static } from 'typebox'
import type { Api } from './api.js'
import type { Comment, Issue, Issues } from './forge.js'
import * as shape from './gitlab-shapes.js'
import { toComment, withoutQuickActions } from './gitlab-text.js'

export class GitLabIssues implements Issues {
  readonly #api: Api
  readonly #path: string

  constructor(api: Api, project: string) {
    this.#api = api
    this.#path = `${project}/issues`
  }

  async get(number: number): Promise<Issue> {
    return toIssue(await this.#api.get(`${this.#path}/${number}`, shape.Issue))
  }

  async list(words?: string): Promise<Issue[]> {
    const query = words ? { search: words } : { state: 'opened' }
    return (await this.#api.all(this.#path, shape.Issue, { of: 'issues', query })).map(toIssue)
  }

  async comments(number: number): Promise<Comment[]> {
    const listing = { of: 'comments', query: { sort: 'asc' } }
    const notes = await this.#api.all(`${this.#path}/${number}/notes`, shape.Note, listing)
    return notes.filter(({ system }) => !system).map(toComment)
  }

  async comment(number: number, body: string): Promise<string> {
    const fields = { body: withoutQuickActions(body) }
    return String((await this.#api.write('POST', `${this.#path}/${number}/notes`, fields, shape.Note)).id)
  }
}

export function toIssue(raw: Static<typeof shape.Issue>): Issue {
  return {
    number: raw.iid,
    url: raw.web_url,
    title: raw.title,
    body: raw.description ?? '',
    author: raw.author?.username ?? 'ghost',
    labels: raw.labels ?? [],
    state: raw.state === 'opened' || raw.state === 'locked' ? 'open' : raw.state,
    isConfidential: raw.confidential === true,
  }
}
