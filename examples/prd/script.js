import { ScriptedLlm, votes } from 'countersign/testing';

/** @param {string} cancellationCriteria */
const prd = (cancellationCriteria) => `# PRD: class booking

Version: 1.0
Author: pm
Date: 2026-01-12

## Problem Statement

Members queue at the desk to book a class, and a third of booked places go unused because cancelling takes a phone
call. Payment and staff rotas are out of scope.

## User Stories

### Story 1.1: Book a class

As a member, I want to book a class from my phone, so that I do not have to queue at the desk.

**Acceptance Criteria:**

1. Given a class with a free place, when I book it, then it appears under my bookings.
2. Given a full class, when I try to book it, then I am offered the waiting list.

### Story 1.2: Cancel a booking

As a member, I want to cancel a booking from my phone, so that someone else can have my place.
${cancellationCriteria}
### Story 1.3: Offer a freed place

As a waiting member, I want to be offered a freed place, so that I can join a class that was full.

**Acceptance Criteria:**

1. Given I am first on the waiting list, when a place is freed, then I get a text message within 60 seconds.
2. Given an offer that is 30 minutes old, when I have not accepted it, then it passes to the next member.

## Non-Functional Requirements

- NFR1: 95% of bookings complete within 2 seconds with 100 members online.
- NFR2: A class never has more bookings than places.
`;

/** Stands in for a model. Its first draft leaves a story without criteria, which the real gate then finds. */
export const scriptedLlm = new ScriptedLlm({
  'pm:draft': prd(''),
  'pm:revise': prd(`
**Acceptance Criteria:**

1. Given a booking more than 2 hours away, when I cancel it, then the place is freed.
2. Given a booking less than 2 hours away, when I cancel it, then I am told that it is too late.
`),
  architect: votes.concerns({
    problem: 'Two members may take the last place at the same moment.',
    priority: 'medium',
    quote: 'A class never has more bookings than places',
    recommendation: 'Say which of the two keeps the place.',
  }),
  qa: votes.approve('Every criterion has an outcome that can be observed.'),
});
