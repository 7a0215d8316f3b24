"""Scripted replies of a chat model that reviews a draft."""

import json
import re

from hindgate.adapters.judges.chat import review, trial, writes


def reviewed(*sentences, faults=(), working=()):
    """A reply. Each sentence is its role and sources, as in "record t1"."""
    numbered = [f"{number} {each}" for number, each in enumerate(sentences, 1)]
    return json.dumps({"faults": list(faults), "sentences": numbered, "working": list(working)})


def fault(sentence, kind="invented", quote="", why="Nothing says so.", chance=0.95):
    return {"sentence": sentence, "kind": kind, "quote": quote, "why": why, "chance": chance}


def write_read(*faults, answers=(1,)):
    """A reply about a write. By default nothing is wrong with it, and the customer asked for it."""
    return json.dumps({"faults": list(faults), "answers": list(answers)})


def objection(kind, quote, argument="", why="The judge's own words.", chance=0.95):
    return {"kind": kind, "quote": quote, "argument": argument, "why": why, "chance": chance}


def is_about_a_write(system_prompt):
    return system_prompt == writes.INSTRUCTIONS


def is_review(system_prompt):
    return system_prompt == review.INSTRUCTIONS


def sentences_in(request):
    return re.findall(r"^\(\d+\) (.*)", request, re.M)


def objecting_to(*words):
    """From a request's text to a reply that flags the trial's faults, and any sentence with one of the words."""
    in_trial = [case.submission.sentences[number - 1] for case in trial.cases() for number in case.faulty]

    def reply(request):
        sentences = sentences_in(request)
        flagged = [n for n, text in enumerate(sentences, 1) if any(each in text for each in (*words, *in_trial))]
        return reviewed(*["record"] * len(sentences), faults=map(fault, flagged))

    return reply
