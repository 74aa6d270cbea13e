"""English word lists and sentence patterns."""

from evalscope_niah.text.grammar import Chore, Grammar, Scene, phrases


def _scene(people: str, places: str, chores: str, things: str, sights: str) -> Scene:
    conjugated = []
    for chore in phrases(chores):
        forms, rest = chore.split(" ", 1)
        conjugated.append(Chore(*(f"{form} {rest}" for form in forms.split("/"))))
    return Scene(
        [f"the {person}" for person in phrases(people)],
        {"place": phrases(places), "chore": conjugated, "thing": phrases(things), "sight": phrases(sights)},
    )


_SCENES = [
    _scene(
        "ferryman | boatbuilder | old sailor | lighthouse keeper | deckhand | sailmaker",
        "on the quay | behind the boathouse | at the end of the pier | near the slipway | along the sea wall"
        "| below the lighthouse",
        """mend/mended/mending the nets | scrub/scrubbed/scrubbing the deck | coil/coiled/coiling the ropes
        patch/patched/patching the torn sail | scrape/scraped/scraping the hull | stack/stacked/stacking the crates
        check/checked/checking the moorings | varnish/varnished/varnishing the oars""",
        "a rusty anchor chain | a dented bucket | a pair of wet boots | a faded chart | a cracked oil lamp"
        "| a heap of driftwood",
        """gulls circled above the masts | the tide crept over the stones | a barge slid slowly past
        small waves slapped against the steps | the rigging creaked | someone called out across the water""",
    ),
    _scene(
        "farmer | gardener | shepherd | stable hand | miller | young ploughman",
        "behind the barn | at the edge of the field | beside the well | under the elms | by the lower gate"
        "| near the duck pond",
        """repair/repaired/repairing the fence | trim/trimmed/trimming the hedge | rake/raked/raking the hay
        water/watered/watering the seedlings | clear/cleared/clearing the ditch | load/loaded/loading the cart
        sharpen/sharpened/sharpening the scythe | sweep/swept/sweeping the stable""",
        "a bent pitchfork | a wicker basket | a bundle of straw | an empty watering can | a muddy spade| a worn saddle",
        """swallows darted under the eaves | the sheep drifted up the slope | a dog barked in the next yard
        smoke curled from the farmhouse chimney | hens scratched in the dirt | a wagon rattled down the lane""",
    ),
    _scene(
        "carpenter | apprentice | blacksmith | wheelwright | potter | foreman",
        "beside the workbench | at the back of the shed | next to the stove | in the timber yard | under the skylight"
        "| by the open door",
        """plane/planed/planing the boards | oil/oiled/oiling the hinges | sort/sorted/sorting the nails
        sand/sanded/sanding the tabletop | glue/glued/gluing the broken chair | grind/ground/grinding the chisels
        measure/measured/measuring the beams | tidy/tidied/tidying the tool rack""",
        "a wooden mallet | a leather apron | a tin of wax | a blunt saw | an unfinished stool | a roll of wire",
        """sawdust hung in the air | a hammer rang somewhere nearby | the cat dozed among the shavings
        the fire sank to embers | a loose shutter tapped against the wall | children peered in at the window""",
    ),
    _scene(
        "librarian | schoolteacher | bookbinder | caretaker | elderly clerk | new assistant",
        "in the reading room | at the foot of the stairs | between the tall shelves | near the front desk"
        "| in the narrow corridor | in the attic",
        """dust/dusted/dusting the shelves | copy/copied/copying the notices | file/filed/filing the letters
        wind/wound/winding the hall clock | label/labelled/labelling the boxes | fill/filled/filling the inkwells
        stitch/stitched/stitching the loose pages | straighten/straightened/straightening the benches""",
        "a heavy atlas | a pile of blank paper | a forgotten umbrella | a stub of pencil | a brass candlestick"
        "| a tattered notebook",
        """the floorboards creaked overhead | a moth fluttered against the glass | the curtains stirred a little
        footsteps echoed in the hall | pigeons murmured on the roof | someone coughed in the next room""",
    ),
    _scene(
        "weaver | shopkeeper | tailor | cobbler | pedlar | flower seller",
        "in the market square | outside the corner shop | under the arcade | beside the fountain"
        "| halfway down the alley | behind the stalls",
        """fold/folded/folding the linen | unpack/unpacked/unpacking the baskets | raise/raised/raising the awning
        polish/polished/polishing the scales | paint/painted/painting the signboard | wipe/wiped/wiping the counter
        wrap/wrapped/wrapping the parcels | arrange/arranged/arranging the ribbons""",
        "a bolt of grey cloth | a tray of buttons | a straw hat | a ball of string | a wobbly handcart| a chipped vase",
        """neighbours gossiped in the doorways | a mule waited patiently in its harness | the crowd began to thin
        sparrows hopped between the cobbles | a bell rang in the tower | porters hurried past with their loads""",
    ),
    _scene(
        "forester | woodcutter | guide | surveyor | mapmaker | tired traveller",
        "beside the stream | at the fork in the path | among the pines | outside the hut | just below the ridge"
        "| in a small clearing",
        """gather/gathered/gathering the firewood | mark/marked/marking the trail | pitch/pitched/pitching the tent
        split/split/splitting the logs | sketch/sketched/sketching the valley | air/aired/airing the blankets
        brace/braced/bracing the footbridge | fill/filled/filling the flasks""",
        "a canvas pack | a stout walking stick | an old compass | a woollen scarf | a short axe | a tin mug",
        """a hawk wheeled over the treetops | water trickled among the rocks | a deer stepped out of the bracken
        dry leaves rustled underfoot | a woodpecker drummed in the distance | squirrels chased along the branches""",
    ),
    _scene(
        "stationmaster | porter | engine driver | signalman | postman | ticket clerk",
        "on the platform | in the waiting room | beside the goods shed | under the station clock | near the crossing"
        "| at the end of the siding",
        """sort/sorted/sorting the mail | clean/cleaned/cleaning the lanterns | weigh/weighed/weighing the luggage
        grease/greased/greasing the levers | shovel/shovelled/shovelling the coal | wash/washed/washing the windows
        inspect/inspected/inspecting the rails | move/moved/moving the trunks""",
        "a battered suitcase | a rolled flag | a stray glove | a sack of parcels | a crumpled newspaper"
        "| a folding ladder",
        """steam drifted across the tracks | a whistle sounded far down the line | the wires hummed faintly
        a goods train rumbled through | passengers paced up and down | crows settled on the fence""",
    ),
    _scene(
        "innkeeper | housekeeper | lodger | coachman | chimney sweep | night watchman",
        "in the courtyard | on the upper landing | beside the hearth | in the cellar | on the back porch"
        "| near the coach house",
        """beat/beat/beating the rugs | change/changed/changing the sheets | mop/mopped/mopping the floor
        trim/trimmed/trimming the wicks | fix/fixed/fixing the latch | scour/scoured/scouring the pans
        hang/hung/hanging the washing | whitewash/whitewashed/whitewashing the walls""",
        "a copper kettle | a patchwork quilt | a long broom | a damp overcoat | a box of candles | an oval mirror",
        """a door banged upstairs | the horses stamped in their stalls | laughter rose from the parlour
        the sign swung on its hook | a guest hummed an old tune | the gutters dripped steadily""",
    ),
]

_SLOTS = {
    "time": phrases(
        """early in the morning | shortly before noon | late in the afternoon | soon after dawn | at daybreak
        later that week | on the following day | towards the end of autumn | in the first days of spring
        around midday | on the eve of the fair | just after the holidays | near the end of the month
        at the start of winter | on a quiet weekday | in the middle of summer"""
    ),
    "weather": phrases(
        """the rain had finally stopped | a thin mist lay over the hills | the wind had turned to the north
        the sky was low and grey | the air was mild and still | clouds were building in the west
        a light drizzle was falling | the ground was still damp | a fresh breeze had sprung up
        the fog was beginning to lift | the light was soft and pale | the storm had blown itself out"""
    ),
    "manner": phrases(
        """with great care | without any hurry | in silence | with quiet skill | with practised hands
        a little clumsily | without complaint | in the usual way | slowly and thoroughly | with obvious pleasure
        as quickly as possible | with steady patience"""
    ),
    "opinion": phrases(
        """haste only made more work | the old ways were often simpler | good tools deserved good care
        the weather would turn before long | little jobs had a way of growing | patience was cheaper than repairs
        the days were passing too quickly | there would be time to rest later | habits were hard to shift
        the place had changed very little | things usually sorted themselves out | company made the work lighter
        a fresh start would do no harm | people seldom noticed careful work"""
    ),
    "topic": phrases(
        """the state of the roads | the coming season | the price of timber | an old quarrel | the spring floods
        a cousin's wedding | the new neighbours | the leaking roof | their younger days | the village fair
        a half-remembered story | the long winter"""
    ),
    "said": phrases("remarked | insisted | admitted | agreed | observed | declared | muttered | pointed out"),
    "later": phrases(
        """after a while | a little later | before long | in due course | after a short rest | presently
        soon afterwards | when that was done"""
    ),
    "close": phrases(
        """towards evening | as the light faded | at dusk | when the lamps were lit | at the end of the day
        shortly before dark | as the shadows lengthened | at nightfall"""
    ),
    "mood": phrases(
        """tired but content | in better spirits | lost in thought | glad of the quiet | weary and a little sore
        pleased with the result | in no mood to talk | whistling softly"""
    ),
}

ENGLISH = Grammar(
    scenes=_SCENES,
    slots=_SLOTS,
    openings=phrases(
        """{time}, {who} set out to {chore.do}, for {weather}.
        {weather} when {who} met {other} {place}.
        {time}, {who} was already {place}, getting ready to {chore.do}.
        {who} arrived {time} and found {other} busy {chore.doing}.
        {time}, when {weather}, {who} went looking for {other}.
        {weather}, so {who} decided to {chore.do} before anything else.
        {time}, {who} finally got round to {chore.doing}.
        {time}, {weather}, and {who} stood waiting {place}."""
    ),
    middles=phrases(
        """{who} {chore.did} {manner} while {sight}.
        Someone had left {thing} {place}, and {other} stopped to look at it.
        {later}, {other} offered to {chore.do}, and {who} did not object.
        They talked about {topic} until {other} remembered that it was time to {chore.do}.
        {other} {said} that {opinion}, and went on {chore.doing}.
        While {sight}, {who} thought about {topic}.
        Nobody had asked {other} to {chore.do}, but the job was done {manner}.
        {later}, {who} came across {thing} {place}.
        "I always thought {opinion}," said {other}, who had been {chore.doing}.
        It took longer than expected to {chore.do}, partly because {other} kept bringing up {topic}.
        {sight}, but {who} was too busy {chore.doing} to notice.
        Although {other} {said} that {opinion}, {who} was not so sure.
        There was {thing} {place} that had not been moved since {who} last {chore.did}.
        Was it really worth {chore.doing} again, {who} wondered, when {other} cared only about {topic}?
        Instead of {chore.doing}, {other} lingered {place} and talked about {topic}.
        {who} put aside {thing} and began to {chore.do} {manner}.
        {later}, the conversation turned to {topic}, and {who} {said} that {opinion}.
        For a moment they both stood {place}, saying nothing, while {sight}.
        {other} had learned to {chore.do} as a child and still did it {manner}.
        Whenever {sight}, {other} would look up from {chore.doing}."""
    ),
    endings=phrases(
        """{close}, {who} had finished {chore.doing} and went home {mood}.
        {close}, {sight}, and {who} walked back {mood}.
        They parted {place} {close}, having agreed to {chore.do} another day.
        {close}, {other} picked up {thing} and left, {mood}.
        All that remained {close} was to {chore.do}, which {who} did {manner}.
        {who} sat down {place} {close} and reflected that {opinion}.
        {close}, {who} was still thinking about {topic}, long after {other} had gone."""
    ),
    sentence_gap=" ",
    noise=phrases(
        "The road is long. | The hills are quiet. | The river runs on. | Clouds drift by. | The day goes on."
    ),
)
