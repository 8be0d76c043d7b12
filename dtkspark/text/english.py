"""The English words that show where a sentence starts or ends. All are in lower case."""

from __future__ import annotations


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


LEADING_ABBREVIATIONS = _words("mr mrs messrs mme mlle e.g i.e eg ie vs v cf viz p.s attn")
"""More of the sentence always follows these."""

TRAILING_ABBREVIATIONS = _words("etc &c ibid")
"""Any capital after these starts a sentence."""

MONTHS = _words("jan feb apr jun jul aug sep sept oct nov dec")

ABBREVIATIONS = (
    LEADING_ABBREVIATIONS
    | TRAILING_ABBREVIATIONS
    | MONTHS
    | _words("""
    ms dr drs prof rev revd hon st ste sr jr esq fr gen gov govt sen sens rep reps pres supt insp atty asst
    lt lieut col sgt capt cpl pvt maj adm cmdr brig mt ft ave blvd rd hwy
    inc corp co cos ltd bros dept univ assn assoc mfg natl intl
    tue tues thu thur thurs fri
    ala ariz calif colo conn fla ga kan ky md mich minn neb nev okla tenn tex va vt wis wyo
    al approx ca fig figs eq eqs eqn ref refs vol vols pp ch eds suppl supp cir stat ct resp incl esp misc
    oz lb lbs tsp tbsp sq pct hrs yrs spp sp ph.d
    """)
)

NUMBERING_ABBREVIATIONS = _words("""
    no nos nr num sec secs sect subsec art arts para paras par chap chaps chs pg pgs pt pts app tab tbl ex exh
    ser ed op cl reg regs sch sched thm prop def cor lem alg fn ll vv vs ver ext tel ph fax apt rm bldg
    ste fl rte bk pl fol est min max avg abt circa mar mon wed sat sun rs res doc pub amend ord exp matt ps
    """)
"""Abbreviations only before a number: "No. 5", but not "He said no. Then"."""

UNSURE_ABBREVIATIONS = _words("""
    ed min max sec est ext tel mar mon wed sat sun ill mass miss wash ore pa mo la var
    """)
"""Also words or names, so they are abbreviations only before lower case or a date."""

NUMBERED = _words("step page item section chapter figure table part number to of in at by than and or is")
"""A number after these is no list item's label."""

ROMAN_NUMERALS = _words("i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx")

BEFORE_FINAL_I = _words("am was did do have had can could will would should than as and nor not is said")
"""After these, "I." is the pronoun and no initial."""

STARTERS = _words("""
    a about according actually additionally after afterwards again all almost along already also although
    always am among an and another any anybody anyone anything anyway apparently are aren as at be because
    before being besides between both but by can cannot check click come consequently could couldn currently
    despite did didn do does doesn don during each either even eventually ever every everybody everyone
    everything few finally first for from further furthermore get getting give go going gonna got had happy
    has have haven having he hello hence her here hey hi him his hope hopefully how however if in indeed
    instead is isn it its just keep last later lately let like lol look looking looks love make many maybe me
    meanwhile more moreover most much must my neither never nevertheless next no nobody none nor not note
    nothing now of oh ok okay omg on once one only or other others otherwise our over overall people perhaps
    please really recently see several shall she should similarly since so some somebody someone something
    sometimes soon sorry still such suddenly take tell thank thanks that the their then there therefore
    these they this those though thus to today tomorrow tonight too try two under unfortunately unless
    until up use very was wasn we well were what whatever when where whether which while who why with
    within without would wouldn wow yeah yes yesterday yet you your
    """)
"""Words that are not names, so that their capital shows a new sentence."""

NEVER_LAST = _words("""
    a an the of and or nor but than whose my your its our their every into onto upon from as if because very
    whether although unless between among during
    """)
SELDOM_LAST = _words("""
    to in on at by for with about that which who whom when where while is are was were be been has have had
    will would shall should could may might must can not i he she we they his her these those such some any
    """)

SELDOM_FIRST = _words("of to and or than which whom that with by for from in into on at as")

INTERJECTIONS = _words("oh o ah aha alas ay aye eh ha hah ho lo hark hush pooh bah yahoo")

CLOSED_PREFIXES = _words("un dis mis con com im ir trans photo electro neuro thermo hydro geo tele")
"""These take no hyphen, so one at a line end only breaks the word."""

PREFIXES = _words("""
    anti bi bio co counter cross de eco ex extra hyper hypo inter intra macro micro mid mini mono multi neo
    non over post pre pro pseudo quasi re self semi sub super tri ultra un under uni
    """)

ENDINGS = _words("""
    able ably al ally ance ances ant ary ate ated ates ation ations ed en ence ent er ers es est ful fully
    hood ian ians ible ic ical ies ing ingly ings ion ions ise ised ish ism ist ists ity ive ize ized less
    ly ment ments ness ors ous ship sion ted ter tion tions tive ty ure
    """)
