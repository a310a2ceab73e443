# Spec.field: label | help | input
# `input` is `prose`, `model`, or the name of a list in options.py. Without it, the field's type decides.
fields:
  TeamSpec:
    description: Description | What the team is for. It shows on the Teams page. | prose
    sharedMemory: Shared memory | Lets agents that have the tools read, write and message each other. Results pass to dependent tasks either way.
  Speaker:
    provider: Provider | Where model calls go. Left unset, the team's default applies. | providers
    model: Model | Sent to the provider as written. Left empty, the team's default applies. | model
    systemPrompt: System prompt | Who the agent is and how it should work. | prose
    maxTokens: Longest reply | Tokens in one reply. A reply that this cuts off counts as a failure.
    temperature: Temperature | From 0 to 2. Lower is more repeatable.
    topP: Top p | From 0 to 1. Sample from this much of the probability.
    topK: Top k | Sample from this many of the likeliest tokens.
    minP: Min p | From 0 to 1. Ignore tokens this much less likely than the best.
    frequencyPenalty: Frequency penalty | From -2 to 2. Higher discourages repeating words.
    presencePenalty: Presence penalty | From -2 to 2. Higher encourages new topics.
    parallelToolCalls: Parallel tool calls | Whether the model may ask for several tools in one turn.
    extraBody: Extra request fields | A JSON object that is added to every model request.
    toolPreset: Tool preset | A ready-made set of file tools.
    tools: Listed tools | Listing a file tool or bash narrows the preset; any other tool adds to it. An empty list grants nothing at all. | tools
    disallowedTools: Denied tools | Never granted, whatever the preset or the list says. | tools
    maxTurns: Most turns | Model calls in one conversation. Running out fails the task.
    timeoutMs: Time limit | For one conversation, such as 10 min.
    callTimeoutMs: Time limit for a call | For one model call, such as 90 s. Left empty, the server's default applies.
    loopDetection: Loop detection | Catches an agent that keeps making the same calls.
  AgentSpec:
    name: Name | Plans and rules refer to the agent by it. Renaming updates the team's rules.
    description: Description | One line from which the coordinator decides what to give this agent. | prose
    capabilities: Capabilities | Tags, one a line. Tasks can require them, and scheduling matches on them.
    costTier: Cost tier | Tells the coordinator how dear the agent is.
    latencyClass: Latency | Tells the coordinator how slow the agent is.
    permissionBoundary: Permission boundary | Tells the coordinator what the agent is trusted with. It grants and denies nothing.
    history: Earlier messages | Placed before every conversation, for example to show a worked answer.
    backend: Backend | An external agent runs through a connector, and ignores the model, tool and context settings.
    egressPolicy: Egress | Narrows the team's policy for this agent. Only an admin can loosen it.
    thinking: Thinking | For models that reason before they answer.
    maxToolOutputChars: Longest tool result | Characters. The middle of a longer result is cut, visibly.
    maxTokenBudget: Token budget | Crossing it fails the agent's task, not the run.
    maxCostBudget: Dollar budget | Crossing it fails the agent's task. The model needs a known price.
    maxConcurrency: Tasks at once | Left empty, only the team's limit applies.
    contextStrategy: Long conversations | How to shorten a conversation as it grows.
    compressToolResults: Compress old tool results | Replaces long results of earlier turns with a marker.
    preserveReasoningAsText: Keep reasoning as text | Sends earlier reasoning back as ordinary text.
    compressReasoningText: Shorten kept reasoning | Applies when reasoning is kept as text.
    outputSchema: Output schema | A JSON Schema that the answer must fit. The agent gets one turn to correct it.
  CoordinatorSpec:
    provider: Provider | Left unset, the team's default applies, then the first agent's. | providers
    model: Model | Left empty, the team's default applies, then the first agent's. | model
    instructions: Instructions | Added to the built-in prompt, for example how to split a goal for this team. | prose
    systemPrompt: Replacement prompt | Replaces the built-in introduction, and turns the instructions off. | prose
  Backend:
    connector: Connector | A process or ACP agent that an admin added. | connectors
    kind: Expected kind | Refuse the team if the connector is of the other kind.
  Thinking:
    enabled: Think first | Clear it to turn off a model that thinks by default.
    budgetTokens: Thinking budget | Tokens, for providers that take a number.
    effort: Effort | For providers that take a level.
  LoopDetection:
    maxRepetitions: Repetitions | This many repeats make a loop.
    loopDetectionWindow: Window | How many recent turns are compared.
    onLoopDetected: On a loop | A loop that is stopped fails the task.
  SlidingWindow:
    maxTurns: Turns to keep | The first message always stays.
  Summarize:
    maxTokens: Summarise above | Estimated tokens in the conversation.
    summaryModel: Summary model | On the agent's provider. Left empty, its own model writes the summary. | model
  Compact:
    maxTokens: Compact above | Estimated tokens in the conversation.
    preserveRecentTurns: Turns left whole | Counted from the latest.
    minToolResultChars: Tool results above | Characters. Longer ones become a marker.
    minTextBlockChars: Replies above | Characters. Longer ones become an excerpt.
    textBlockExcerptChars: Excerpt length | Characters.
  MinChars:
    minChars: Length | Characters. Anything shorter is left alone.
  HistoryMessage:
    role: From | Who said it.
    content: Message | The text of the message. | prose
  OrchestratorSpec:
    defaultProvider: Default provider | For agents and a coordinator that name none. | providers
    defaultModel: Default model | For agents and a coordinator that name none. | model
    defaultToolPreset: Default tool preset | For agents with neither a preset nor listed tools.
    maxConcurrency: Tasks at once | The most that one run works on together, delegation included.
    schedulingStrategy: Strategy | How a task with no assignee gets an agent, and which task goes first when slots are scarce.
    schedulingWeights: Composite weights | Used by the composite strategy only.
    strictAssignees: Refuse unknown assignees | Cleared, an unknown name is dropped with a warning and the strategy picks.
    allowDegradedPlan: Go on without a plan | If the coordinator gives no readable plan, each agent gets the whole goal. Never when an agent can change things.
    maxDelegationDepth: Delegation depth | How many times work may be handed on. 0 turns delegation off.
    maxTokenBudget: Token budget | For a whole run, planning and judges included. Empty means no limit.
    maxCostBudget: Dollar budget | For a whole run. Every model that the team uses needs a known price.
    timeoutMs: Time limit | For a whole run, such as 30 min. Waiting for people does not count.
    maxCallRetries: Retries of a call | After a rate limit, a server error or a dropped stream.
    mode: Mode | Whether a goal goes to one agent or is planned for the team. It overrides governance and the router.
    executionRouting: Router | Sends a simple goal straight to the best-matching agent.
    governanceIntent: Governance | Instead of planning, give the goal to each required role.
    requiredRoles: Required roles | The agents that must take part. | agents
    requiredOrder: Required order | The same agents, one a line. Left empty, they work at once.
    preferredUnderBudget: Preferred roles under a budget | What to do when governance is only preferred and the run has a budget.
    modelRouting: Model routing rules | The first rule that matches a call picks its model.
    verify: Verification | Judges examine the run's answer before it counts. A task can also name judges of its own.
    recovery: Replanning | Whether the coordinator may repair the plan when a task fails.
    approvals: Approvals | Anyone who edits the team can tighten these. Only an admin can loosen them.
    requireConsequentialConfirmation: Ignore waivers | Every call that can change something needs approval, waived or not.
    egressPolicy: Egress | Where model calls and tools may connect. Only an admin can loosen it.
  SchedulingWeights:
    fit: Fit | The weight of how well an agent matches the task.
    load: Load | The weight of how free the agent is.
  ExecutionRouting:
    strategy: Kind | The hybrid router also asks a model about a goal that looked simple.
    provider: Profiler's provider | Left unset, the coordinator's. | providers
    model: Profiler's model | Left empty, the coordinator's. | model
    confidenceThreshold: Confidence needed | From 0 to 1. Below it, the first decision stands.
  Recovery:
    mode: When a task fails | A repair needs approval if the plan did.
    maxPlanRevisions: Most revisions | From 1 to 3 in a run.
    maxAddedTasks: Most new tasks | Up to 20 in a run.
  EgressPolicy:
    mode: Policy | Offline allows this machine only.
    allowedOrigins: Allowed origins | For an allowlist, one a line, such as https://api.openai.com.
  Approvals:
    plan: Approve the plan | Before any task starts.
    round: Approve between rounds | Runs the plan round by round. It cannot be combined with task approvals.
    task: Approve tasks | Once a task has its agent, before it starts.
    quorum: Approvals needed | From different people. One rejection ends a request.
    reviewers: Reviewers | User names, one a line. Left empty, anyone with the reviewer role.
    barStarter: Bar the starter | Whoever started a run cannot approve it.
    expiresAfterMs: Expire after | Such as 2 d. An expired request is rejected.
    waiveTools: Waived tools | These run without approval. Only an admin can add one. | consequential
  TaskMatch:
    priorities: With a priority | A task needs approval if it matches any of these lists.
    roles: With a role | One a line.
    agents: Given to an agent | Whoever assigned it. | agents
  ModelRule:
    match: When | Every condition that is set must hold.
    route: Use | The model for the calls that match.
  RouteMatch:
    phase: Phase | The part of the run.
    agent: Agent | Whose call it is. | agents
    taskRole: Task role | As the task has it.
    taskPriority: Task priority | As the task has it.
    leaf: Final task | No task depends on it.
    hasDependencies: Has dependencies | It depends on another task.
  Route:
    provider: Provider | Left unset, the agent's own. | providers
    model: Model | Sent as written. | model
  RouteWithFallback:
    fallback: Fallbacks | Tried in order after a provider error that is worth retrying.
  Verify:
    judges: Judges | Each is an agent of the team, or a model that only judges. | agents
    mode: Approach | How the judges are briefed.
    quorum: Must accept | Left empty, half of the judges, rounded up.
    maxRounds: Most rounds | Of judging and revising.
    onDissent: On dissent | A result that ends rejected fails its task.
    judgePrompt: Brief for the judges | What they should look for. | prose
  Judge:
    name: Name | Shown beside its verdicts.
    provider: Provider | Left unset, the coordinator's. | providers
    model: Model | Left empty, the coordinator's. | model
    systemPrompt: System prompt | The judge's expertise or angle. | prose

# What a value is called in a menu, as `field.value` or as `value`. `unset` is the empty choice and `item` a list's member.
choices:
  unset: Not set
  provider.unset: Default
  readonly: Read files
  readwrite: Read and write files
  full: Files and bash
  dependency-first: Dependency first (unblock the most)
  round-robin: Round robin (take turns)
  least-busy: Least busy
  capability-match: Capability match (best fit)
  composite: Composite (fit and load)
  mode.unset: Decide for each goal
  single: One agent
  team: The whole team
  deterministic: Rules only
  hybrid: Hybrid
  attempt: Use them anyway
  degrade: Use one agent
  fixed: Keep the plan
  repairable: Let the coordinator repair it
  warn: Warn, then stop
  terminate: Stop at once
  refute: Each tries to refute it
  lens: Each takes its own angle
  revise: Ask for a revision
  reject: Reject the result
  keep: Keep the result
  acp: ACP
  short-circuit: Single agent
  tools.unset: No list
  tools.given: Choose tools
  backend.unset: A model
  Backend: An external agent
  egressPolicy.unset: No policy of its own
  EgressPolicy: Restricted
  thinking.unset: As the model does by default
  Thinking: Set here
  contextStrategy.unset: Keep everything
  SlidingWindow: Keep the latest turns
  Summarize: Summarise older turns
  Compact: Compact older turns
  MinChars: Above a length
  verify.unset: "Off"
  Verify: "On"
  "false": "No"
  "true": "Yes"
  task.false: No task
  task.true: Every task
  TaskMatch: Tasks that match
  judges.given: An agent
  Judge: A model
  history.item: message
  modelRouting.item: rule
  fallback.item: fallback
  judges.item: judge
