import { type TInteger, type TOptional, type TString, type TUnsafe, Type } from 'typebox'

// Descriptions are short because every client pays for the whole list in each conversation.
export const RepoPath = Type.String({ description: 'Name, or path' })
export const OptionalRepoPath = Type.Optional(RepoPath)

export function text(description: string): TString {
  return Type.String({ description })
}

/** `null` and `""` count as absent. */
export function optionalText(description: string): TOptional<TString> {
  return Type.Optional(text(description))
}

/** For a default that must not apply by accident: `""` is an error. */
export function optionalNonEmpty(description: string): TOptional<TString> {
  return Type.Optional(Type.String({ description, minLength: 1 }))
}

export function optionalCount(description: string, maximum: number, minimum = 0): TOptional<TInteger> {
  return Type.Optional(Type.Integer({ description, minimum, maximum }))
}

export function optionalFlag(description: string): TOptional<Type.TBoolean> {
  return Type.Optional(Type.Boolean({ description }))
}

/** For a write, which an empty list must not widen. */
export function optionalPaths(description: string): TOptional<Type.TArray<TString>> {
  return Type.Optional(Type.Array(Type.String(), { description, minItems: 1 }))
}

/** `Type.Enum` gives no `type`, which some clients need. */
export function oneOf<const Value extends string>(values: readonly Value[], description: string): TUnsafe<Value> {
  return Type.Unsafe<Value>({ type: 'string', enum: values, description })
}

export const RemoteName = optionalText("Default as in git's config")
export const NullableText = Type.Unsafe<string | null>({ type: ['string', 'null'] })
