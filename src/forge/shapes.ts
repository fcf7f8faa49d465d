import { type Static, type TNull, type TOptional, type TSchema, type TUnion, Type } from 'typebox'
import type { Comment } from './forge.js'

export const Text = Type.String()
export const Flag = Type.Boolean()
export const Whole = Type.Integer()
export const CommitId = Type.String({ pattern: '^[0-9a-f]{40}([0-9a-f]{24})?$' })
export const Anything = Type.Unknown()

/** A member that a host may leave out or set to null. */
export function maybe<Schema extends TSchema>(schema: Schema): TOptional<TUnion<[Schema, TNull]>> {
  return Type.Optional(Type.Union([schema, Type.Null()])) as TOptional<TUnion<[Schema, TNull]>>
}

/** GitHub's and Gitea's user, who is null once the account is deleted. */
export const Login = maybe(Type.Object({ login: Text }))

export const loginOf = (user: { login: string } | null | undefined): string => user?.login ?? 'ghost'

/** GitHub's and Gitea's comment. */
export const CommentShape = Type.Object({ id: Whole, user: Login, body: maybe(Text) })

export function toComment({ id, user, body }: Static<typeof CommentShape>): Comment {
  return { id: String(id), author: loginOf(user), body: body ?? '' }
}

export const Label = Type.Object({ name: Text })

/** GitHub's and Gitea's issue. */
export const IssueShape = Type.Object({
  number: Whole,
  html_url: Text,
  title: Text,
  body: maybe(Text),
  user: Login,
  state: Text,
  labels: maybe(Type.Array(Type.Union([Text, Type.Object({ name: maybe(Text) })]))),
  pull_request: maybe(Type.Object({})),
})

/** How GitHub and Gitea take reviewers. A team is written `organisation/team`. */
export function usersAndTeams(names: string[]): { reviewers: string[]; team_reviewers: string[] } {
  return {
    reviewers: names.filter((name) => !name.includes('/')),
    team_reviewers: names.flatMap((name) => name.split('/').slice(1, 2)),
  }
}
