import { isDeepStrictEqual } from 'node:util'
import { type Static, type TNull, type TSchema, type TUnion, Type } from 'typebox'
import { decodeName, type IndexFile } from '../git/files/index-file.js'
import { Owner } from './owners.js'

const ObjectId = Type.String({ pattern: '^[0-9a-f]{40,64}$' })
const Mark = Type.Optional(Type.Literal(true))
const FileVersion = Type.Object({ mode: Type.Integer(), id: ObjectId })

const orNull = <Value extends TSchema>(value: Value): TUnion<[Value, TNull]> => Type.Union([value, Type.Null()])

const changeOf = <const Kind extends string, Value extends TSchema>(kind: Kind, value: Value) =>
  Type.Object({ kind: Type.Literal(kind), name: Type.String(), before: orNull(value), after: orNull(value) })

/** One thing that a write changed. Null stands for absent. docs/undo.md describes each kind. */
export const ChangeSchema = Type.Union([
  changeOf('ref', Type.String({ pattern: '^([0-9a-f]{40,64}|ref: .+)$' })),
  changeOf('config', Type.Array(Type.Tuple([Type.String(), Type.String()]))),
  changeOf(
    'entry',
    Type.Array(
      Type.Object({
        mode: Type.String(),
        id: ObjectId,
        stage: Type.Integer(),
        assumed: Mark,
        skipped: Mark,
        intended: Mark,
      }),
    ),
  ),
  changeOf('file', FileVersion),
  changeOf('state', FileVersion),
  changeOf('stash', Type.String()),
  changeOf('folder', Type.Literal(true)),
  changeOf('owner', Owner),
])

type AnyChange = Static<typeof ChangeSchema>
export type Kind = AnyChange['kind']
export type Change<Of extends Kind = Kind> = Extract<AnyChange, { kind: Of }>

export const SYMBOLIC = 'ref: '

export const keyOf = ({ kind, name }: Pick<Change, 'kind' | 'name'>): string => `${kind}:${name}`
export const isSame = (one: Change['after'], other: Change['after']): boolean => isDeepStrictEqual(one, other)
export const differs = ({ before, after }: Change): boolean => !isSame(before, after)
export const reversed = <Of extends Change>(change: Of): Of => ({
  ...change,
  before: change.after,
  after: change.before,
})

export function ofKind<const Of extends Kind>(changes: readonly Change[], ...kinds: Of[]): Change<Of>[] {
  return changes.filter((change): change is Change<Of> => (kinds as Kind[]).includes(change.kind))
}

/** One change for each thing: from what it held before the first to what it held after the last. */
export function combined(changes: readonly Change[]): Change[] {
  const byKey = new Map<string, Change>()
  for (const change of changes) {
    const { before } = byKey.get(keyOf(change)) ?? change
    byKey.set(keyOf(change), { ...change, before } as Change)
  }
  return [...byKey.values()]
}

export function entryChanges(before: IndexFile, after: IndexFile): Change<'entry'>[] {
  return before
    .differences(after)
    .map((name) => ({ kind: 'entry', name, before: before.at(name), after: after.at(name) }))
}

/** For a message: `file a.txt`. */
export function describeThing({ kind, name }: Change): string {
  return kind === 'entry' ? `the staged content of ${decodeName(name)}` : `${kind} ${name}`
}
