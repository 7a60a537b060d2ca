const words = (list: string) => list.split(/\s*[|\n]\s*/).filter(Boolean);

/** The phrases that identify the parts of a document. Case, accents and punctuation are ignored. */
export interface Vocabulary {
  /** Headings over the problem that the work solves. */
  problem: readonly string[];
  /** Headings over user stories. */
  stories: readonly string[];
  /** Headings and labels over acceptance criteria. */
  criteria: readonly string[];
  /** Headings over functional requirements. */
  requirements: readonly string[];
  /** Headings over non-functional requirements. */
  nonFunctional: readonly string[];
  /** Headings over the description of a design. */
  design: readonly string[];
  /** Headings over a table that repeats ids which are defined elsewhere. */
  coverage: readonly string[];
  /** Headings and labels over a story's tasks. */
  tasks: readonly string[];
  /** Headings and labels that end a list of criteria. */
  notes: readonly string[];
  /** Headings that stay empty until a story has been implemented. */
  record: readonly string[];
  /** Headings over metadata or a change log. */
  metadata: readonly string[];
  /** Labels for what something needs. */
  dependencies: readonly string[];
  /** Labels for what something blocks. */
  blocks: readonly string[];
  /** Words in a dependency list that mark an entry as neither needed nor blocked. */
  related: readonly string[];
  /** Headings over quotations and examples, which may sound like stories. */
  quotations: readonly string[];
  /** Ways to say that there are no dependencies. */
  none: readonly string[];
  /** Labels of the status. */
  status: readonly string[];
  /** Labels of the version. */
  version: readonly string[];
  /** Labels of the author. */
  author: readonly string[];
  /** Labels of the date. */
  date: readonly string[];
  /** The word before a story's id. */
  story: readonly string[];
  /** The word before an epic's id. */
  epic: readonly string[];
  /** Phrases that introduce a story's role, such as "as a". */
  role: readonly string[];
  /** Phrases that introduce a story's goal, such as "I want". */
  goal: readonly string[];
  /** Phrases that introduce a story's benefit, such as "so that". */
  benefit: readonly string[];
  /** Phrases that introduce a named scenario. */
  scenario: readonly string[];
  /** Keywords for a scenario's starting state. */
  given: readonly string[];
  /** Keywords for a scenario's action. */
  when: readonly string[];
  /** Keywords for a scenario's outcome. */
  outcome: readonly string[];
  /** Keywords for a further step of the same kind. */
  and: readonly string[];
}

export const DEFAULT_VOCABULARY: Vocabulary = {
  problem: words(`problem statement | problem | problems | background | executive summary | overview | introduction
    summary | context | motivation | purpose | goal | goals | objective | objectives | vision | product scope | contexte`),
  stories: words('user stories | stories | user story | user scenarios | story statement | epics | récits utilisateur'),
  criteria: words(`acceptance criteria | acceptance criterion | acceptance scenarios | acceptance tests | acceptance
    ac | acs | done when | conditions of satisfaction | critères d'acceptation | criterios de aceptación | critérios de aceitação
    critérios de aceite | akzeptanzkriterien | abnahmekriterien | критерии приемки | 验收标准 | 受け入れ基準`),
  requirements:
    words(`functional requirements | requirements | functional | features | capabilities | must have | must haves
    should have | mvp scope | in scope | expected behavior | expected behaviour | exigences
    requisitos | anforderungen | требования`),
  nonFunctional: words(`non-functional requirements | non-functional | nonfunctional | nfr | nfrs | quality attributes
    non fonctionnelles | no funcionales | não funcionais | nicht-funktionale`),
  design: words(`architecture | architectural | components | design | decisions | structure | data flow | tech stack
    technology stack | modules | layers | services | data model | data models | system overview | building blocks
    frontend | backend | database | deployment | infrastructure`),
  coverage: words('coverage | traceability | mapping | map | matrix | validation results | checklist | index'),
  tasks: words('tasks | subtasks | tasks / subtasks | technical tasks | implementation tasks | tâches'),
  notes:
    words(`notes | note | technical notes | technical details | implementation | definition of done | dod | priority
    story points | estimate | effort | out of scope | integration verification | independent test | why this priority
    example | examples | references | testing | files | risks | assumptions | rationale | covers | frs covered`),
  record: words(`dev agent record | agent model used | debug log references | debug log | completion notes
    completion notes list | file list | change log | spec change log | qa results | code review record | senior developer review`),
  metadata: words(`metadata | document information | document control | document info | change log | changelog
    revision history | version history | document history`),
  dependencies: words(`dependencies | dependency | depends on | prerequisites | prerequisite | requires | blocked by
    prérequis | dépendances`),
  blocks: words(
    'blocks | unblocks | blocking | enables | unlocks | downstream | dependents | required by | needed by | débloque | bloque',
  ),
  related: words('related | parallel | parallelized | independent | alongside | see also | optional'),
  quotations: words(
    'persona | personas | research | interviews | quotes | testimonials | story format | story template',
  ),
  none: words('none | n/a | no dependencies | nothing | aucun | aucune'),
  status: words('status | story status | statut | estado'),
  version: words('version | document version | revision'),
  author: words('author | authors | owner | created by | prepared by | written by | auteur'),
  date: words('date | created | last updated | updated | created at | completed at'),
  story: words('user story | story | stories'),
  epic: words('epic | epics'),
  role: words('as a | as an | as the | as'),
  goal: words(`I want | I need | I would like | I'd like | I wish | I expect | I can | I should | I must | I'm able
    I am able | I would be able | I have to | I require | I don't want | I do not want | I only want | I also want
    we want | we need | we would like | we can | would like`),
  benefit: words('so that | in order to | in order that | so I | so we | so they | because'),
  scenario: words('scenario outline | scenario'),
  given: words('given | étant donné'),
  when: words('when | quand'),
  outcome: words('then | alors'),
  and: words('and | but'),
};
