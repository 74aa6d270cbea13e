"""The few word lists of English and Chinese that comparing texts needs."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _spellings(text: str) -> dict[str, str]:
    """From "a/b/c d/e", every spelling mapped to the first of its group."""
    return {spelling: group.split("/")[0] for group in text.split() for spelling in group.split("/")}


CLITICS = words("s re ve ll d m")
ABBREVIATIONS = words("dr mr mrs ms prof st mt jr sr vs capt")
NUMERAL_IDIOMS = (
    *"一起 一定 一直 一般 一些 一样 一下 一切 一边 一旦 一致 一共 之一 唯一 统一 万一 零下".split(),  # noqa: SIM905
    "十分(?![钟之])(?=[\u3400-\u9fff])",
)

NEGATIONS = words("not no non never neither nor cannot unable without 不 没 未 非 无")
# Grammar, and the words with which a reply speaks of the text. None is part of an answer.
STOP_WORDS = words(
    """a an one the of it its this these those that which who whom whose what when where why how there here he she they
    we you i his her their our your my him them us me is are was were be been being am do does did has have had
    having will would shall should can could might must and or but so then if as than because while although though
    however also too very just only really still even ever always some any all each every both such many much own in
    at on to from by with for about into onto over under up out off down during after before until since through per
    via between according text document passage context answer question mention mentioned say says said state stated
    的 了 着 过 地 得 之 吗 呢 吧 啊 这 那 这个 那个 这些 他 她 它 我 你 他们 我们 其 也 都 就 才 还 又 很 最 非常 会 将
    要 能 可以 应该 已 已经 所 有 个 之一 什么 请 是 为 就是 即 在 于 从 到 去 往 由 被 把 用 给 对 向 和 与 及 以及 并
    或 或者 但 但是 而 所以 因此 因为 如果 据 根据 文中 文本 文档 文章 答案 问题 提到 中 里 上 时 年 日 号"""
)
# A reply may begin with one of these, so a capital does not make it a name.
OPENERS = words("yes no not sure ok okay well maybe perhaps around roughly note sorry see here now back later today")
# What may follow a town's name and a comma, without being a second guess.
REGIONS = frozenset(
    name.replace("_", " ")
    for name in """
    usa us united_states america uk united_kingdom britain england scotland wales ireland canada mexico brazil argentina
    chile peru colombia venezuela cuba france germany italy spain portugal netherlands belgium switzerland austria
    poland czechia czech_republic hungary romania bulgaria greece croatia serbia ukraine russia sweden norway denmark
    finland iceland turkey israel iran iraq saudi_arabia uae egypt morocco nigeria ghana kenya ethiopia tanzania
    south_africa india pakistan bangladesh nepal sri_lanka china japan korea south_korea taiwan vietnam thailand
    malaysia indonesia philippines singapore australia new_zealand europe asia africa ontario quebec british_columbia
    alabama alaska arizona arkansas california colorado connecticut delaware florida georgia hawaii idaho illinois
    indiana iowa kansas kentucky louisiana maine maryland massachusetts michigan minnesota mississippi missouri montana
    nebraska nevada new_hampshire new_jersey new_mexico new_york north_carolina north_dakota ohio oklahoma oregon
    pennsylvania rhode_island south_carolina south_dakota tennessee texas utah vermont virginia washington
    west_virginia wisconsin wyoming
    中国 美国 英国 法国 德国 日本 瑞士 河北 山西 辽宁 吉林 黑龙江 江苏 浙江 安徽 福建 江西 山东
    河南 湖北 湖南 广东 海南 四川 贵州 云南 陕西 甘肃 青海 台湾 内蒙古 广西 西藏 宁夏 新疆
    """.split()  # noqa: SIM905
)
# The words in which a reply describes its search before it answers.
PREAMBLE = words(
    """based provided given found find sure read reading looked carefully information
    提供 内容 仔细 查找 发现 阅读 好的 好"""
)
MEASURE_WORDS = frozenset("个岁月日点层楼人倍度只条本张位名件把杯碗份块座家种款次台辆颗棵瓶盘壶号里时")
UNITS = _spellings(
    """mg/milligram/milligrams/毫克 g/gram/grams/克 kg/kilogram/kilograms/kilo/kilos/公斤/千克 mcg/μg/micrograms/微克
    ton/tons/tonne/tonnes/吨 lb/lbs/pound/pounds/磅 oz/ounce/ounces 斤 ml/milliliters/millilitres/毫升
    l/liter/liters/litre/litres/升 mm/millimeters/millimetres/毫米 cm/centimeters/centimetres/厘米
    m/meter/meters/metre/metres/米 km/kilometer/kilometers/kilometre/kilometres/公里/千米 mile/miles/mi/英里
    ft/foot/feet/英尺 inch/inches/英寸 ms/milliseconds/毫秒 sec/second/seconds/秒 min/mins/minute/minutes/分钟
    h/hr/hrs/hour/hours/小时 day/days/天 week/weeks/周 month/months/个月 year/years/年 percent
    dollar/dollars/usd/美元 euro/euros/eur/欧元 yuan/rmb/元 c/celsius/摄氏度 f/fahrenheit/华氏度 am pm
    kb mb/megabytes gb/gigabytes tb/terabytes hz khz mhz ghz kw/kilowatts mph v/volts w/watts"""
)
MONTH_NAMES = tuple(
    "january february march april may june july august september october november december".split()  # noqa: SIM905
)
# What the stemmer does not join.
SAME_WORD = _spellings(
    """eat/ate/eaten sit/sat go/went/gone/goes get/got/gotten take/took/taken make/made keep/kept find/found
    see/saw/seen say/said tell/told give/gave/given come/came hide/hid/hidden hold/held begin/began/begun
    bring/brought know/knew buy/bought/purchase/purchased choose/chose/chosen wear/wore/worn drink/drank meet/met
    stand/stood write/wrote/written build/built win/won sell/sold send/sent pay/paid lose/lost lead/led teach/taught
    catch/caught ride/rode/ridden drive/drove/driven fly/flew/flown grow/grew/grown break/broke/broken
    steal/stole/stolen speak/spoke/spoken sing/sang/sung swim/swam run/ran draw/drew/drawn feed/fed spend/spent
    forget/forgot/forgotten throw/threw/thrown dig/dug hang/hung hear/heard think/thought sleep/slept fall/fell
    sink/sank/sunk freeze/froze/frozen become/became child/children man/men woman/women person/people mouse/mice
    goose/geese tooth/teeth knife/knives wolf/wolves shelf/shelves loaf/loaves gold/golden wood/wooden gray/grey
    color/colour favorite/favourite center/centre theater/theatre harbor/harbour bicycle/bike/bikes street/st mount/mt
    january/jan february/feb august/aug september/sep/sept october/oct november/nov december/dec"""
)
