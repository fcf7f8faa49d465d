import type { Plan } from '../writes/plan.js'
import type { ToolContext } from './context.js'

export interface ReadJob<Args, Result> {
  effect: 'read'
  /** It reaches a remote or takes as long, so it has the places and the deadline of a transfer. */
  network?: true
  run(args: Args, context: ToolContext): Promise<Result>
}

export interface WriteJob<Args, Result> {
  /** A `transfer` queues apart from local writes, which therefore never wait for the network. */
  effect: 'write' | 'transfer'
  /** The worktree that it writes to, when that is not the one that the caller named. */
  worktree?(args: Args, context: ToolContext): string | undefined
  /** Turns a call into several, of which all happen or none. Their texts are joined. */
  split?(args: Args, context: ToolContext): Record<string, unknown>[]
  /** Its plans may ask for confirmation. */
  confirms?: true
  run(args: Args, context: ToolContext): Promise<Plan<Result>>
  /** A local write that follows the transfer, in the same operation. Its result is the job's. */
  afterTransfer?(args: Args, context: ToolContext, transferred: Result): Promise<Plan<Result>>
}

/** It changes something on the repository's host and nothing in the repository, so it has no undo. */
export interface RequestJob<Args, Result> {
  effect: 'request'
  run(args: Args, context: ToolContext): Promise<Result>
}

/** What a worker runs: a tool, a background task, an operator's action or a part of plain git. */
export type Job<Args = Record<string, unknown>, Result = unknown> =
  ReadJob<Args, Result> | WriteJob<Args, Result> | RequestJob<Args, Result>

/** A job of any arguments, as the tables hold them. */
export type AnyJob = Job<never>

export type ArgumentsOf<Of extends AnyJob> = Parameters<Of['run']>[0]
export type ResultOf<Of extends AnyJob> =
  Awaited<ReturnType<Of['run']>> extends infer Returned
    ? Returned extends Plan<infer Result>
      ? Result
      : Returned
    : never

export function defineJob<Args, Result>(job: ReadJob<Args, Result>): ReadJob<Args, Result>
export function defineJob<Args, Result>(job: WriteJob<Args, Result>): WriteJob<Args, Result>
export function defineJob<Args, Result>(job: RequestJob<Args, Result>): RequestJob<Args, Result>
export function defineJob(job: AnyJob): AnyJob {
  return job
}

/** Whether it goes through the write path, with its locks and journal. */
export function writesRepository<Of extends AnyJob>(job: Of): job is Extract<Of, { effect: 'write' | 'transfer' }> {
  return job.effect === 'write' || job.effect === 'transfer'
}

export function usesNetwork(job: AnyJob): boolean {
  return job.effect === 'read' ? job.network === true : job.effect !== 'write'
}
