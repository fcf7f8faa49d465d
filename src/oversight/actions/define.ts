import type { Static, TObject } from 'typebox'
import type { OversightLevel } from '../../tools/define.js'
import type { ReadJob, RequestJob, WriteJob } from '../../tools/job.js'

/** What an action adds to a job: who may take it, and the shape of what a form or a command passes. */
export interface Action<Input extends TObject = TObject> {
  oversight: OversightLevel
  input: Input
}

export function defineAction<Input extends TObject, Result>(
  action: Action<Input> & ReadJob<Static<Input>, Result>,
): Action<Input> & ReadJob<Static<Input>, Result>
export function defineAction<Input extends TObject, Result>(
  action: Action<Input> & WriteJob<Static<Input>, Result>,
): Action<Input> & WriteJob<Static<Input>, Result>
export function defineAction<Input extends TObject, Result>(
  action: Action<Input> & RequestJob<Static<Input>, Result>,
): Action<Input> & RequestJob<Static<Input>, Result>
export function defineAction(action: Action): Action {
  return action
}
