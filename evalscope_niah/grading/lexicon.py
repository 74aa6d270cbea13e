"""The closed word classes of English and Chinese that the rule scorer relies on."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _spellings(text: str) -> dict[str, str]:
    """From "a/b/c d/e", every spelling mapped to the first of its group."""
    return {spelling: group.split("/")[0] for group in text.split() for spelling in group.split("/")}


CLITICS = words("s re ve ll d m")
ABBREVIATIONS = words("dr mr mrs ms prof st mt jr sr vs capt")
TITLES = words(
    """dr doctor mr mrs ms miss prof professor sir lady lord captain capt president mayor chef engineer detective
    inspector aunt uncle grandma grandmother grandpa grandfather 先生 女士 小姐 博士 教授 老师 医生 师傅 经理 船长
    工程师 队长"""
)
NUMERAL_IDIOMS = (
    *"一起 一定 一直 一般 一些 一样 一下 一切 一边 一旦 一致 一共 之一 唯一 统一 万一 零下".split(),  # noqa: SIM905
    "十分(?![钟之])(?=[\u3400-\u9fff])",
)

COPULAS = words("is are was were be been equals : 是 为 就是 便是 即 乃 等于 在于 正是 则是")
NAMING = words("called named titled known nicknamed codenamed 叫 叫做 叫作 名叫 名为 称为 取名")
CONJUNCTIONS = words("and or plus then 、 和 与 及 以及 并 并且 或 或者 然后 再 还有 跟")
PLACE_PREPOSITIONS = words(
    """in at on under underneath beneath below behind inside within near beside between above atop outside into onto
    along across around opposite next to from 在 于 位于 沿 沿着 从 到 去 往"""
)
PREPOSITIONS = PLACE_PREPOSITIONS | words(
    "by with without for during after before until since about as per via through over against 由 被 把 用 给 对 向"
)
CAUSES = words("because due owing so 因为 由于 因 为了")
CLAUSE_OPENERS = CAUSES | words(
    """which who whom whose that where when while although though but however if unless according whereas except
    但 但是 不过 而 所以 因此 如果 虽然 据说 据 根据"""
)
NEGATORS = words("not no never neither nor none nothing cannot unable 不 没 没有 未 不是 并非 不要 不能")
FUNCTION_WORDS = words(
    """a an the of it its this these those there here he she they we you i his her their our your my him them us me
    do does did has have had having being will would shall should can could may might must some any all each every
    both also too very just only really still even ever always usually often now up out off down than such what how
    why many much own please 的 了 着 过 地 得 之 吗 呢 吧 啊 这 那 这个 那个 这些 他 她 它 我 你 他们 我们 其 也 都
    就 才 还 又 很 最 非常 会 将 要 能 可以 应该 已 已经 所 有 个 之一 什么 请 请问 一直 一定 一共 总是"""
)
# Words that a right answer may leave out or swap for another, as long as the phrase has a weightier one.
LIGHT_VERBS = words(
    """eat sit go get take make use keep put find see say tell give come visit enjoy try hide store locate place live
    stay hold set start begin open bring need want like love prefer remember note know become turn cost weigh last
    measure contain include add buy choose pick wear carry own drink meet happen occur lie stand leave arrive
    walk stroll relax"""
)
LIGHT_WORDS = LIGHT_VERBS | words(
    """old new little small big large tiny huge great good best fine nice lovely beautiful famous fresh young ancient
    secret special favourite favorite main real true actual official exact important simple single certain whole warm
    hot cold quiet rare approximately roughly nearly almost total thing way kind type sort word phrase number code
    name answer city town village today yesterday currently degree oclock daily
    里 里面 中 内 上 上面 下 下面 底下 边 旁 旁边 后面 前面 附近 处 时 时候 左右 大约 约 整 市 省 县 镇 村 小 老 大 新
    只 条 本 张 位 名 件 把 杯 碗 份 块 座 家 种 款 次 台 辆 颗
    棵 瓶 盘 壶 第 号 少许 适量 一些 一点 著名 新鲜 古老 秘密 特别"""
)
ADJECTIVES = words(
    """antique vintage modern grand giant deep dark light pale bright heavy tall short long wide narrow thick thin round
    flat hollow empty full soft hard smooth rough sharp rusty dusty shiny fluffy crispy spicy juicy sweet ripe wild
    stray lazy friendly elderly local nearby distant remote busy cheap expensive handmade homemade wooden broken frozen
    worn plain strong gentle quick slow loud sudden severe mild extra spare several few classic traditional natural
    magic magical legendary miniature massive cosy cozy sunny rainy clear calm"""
)
PORTIONS = words(
    "pair piece cup glass bowl slice bit pinch dash spoon spoonful teaspoon tablespoon handful plate bottle"
)
DETERMINERS = words("a an the his her their its our my your some")
PLACE_NOUNS = words("park beach port street road avenue lake river mount bay island square bridge hall hotel inc ltd")
PROHIBITIONS = words("avoid forbidden prohibited banned without closed 禁 勿 别 免 无 没 不 未")
LIGHT_VERB_CHARACTERS = "吃喝看听放坐骑去到买养做打玩逛爬赏用戴穿姓是有"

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
COLOURS = words(
    """red orange yellow green blue purple violet pink brown black white grey gray gold golden silver teal turquoise
    crimson scarlet maroon navy beige indigo amber 红 橙 黄 绿 青 蓝 紫 粉 棕 黑 白 灰 金 银"""
)
MONTH_NAMES = tuple(
    "january february march april may june july august september october november december".split()  # noqa: SIM905
)
MONTHS = frozenset(MONTH_NAMES)
WEEKDAYS = words("monday tuesday wednesday thursday friday saturday sunday")
TIMES = words(
    """dawn sunrise morning noon midday afternoon dusk sunset evening night midnight spring summer autumn winter
    早上 清晨 凌晨 上午 中午 下午 傍晚 晚上 午夜 春天 夏天 秋天 冬天
    春季 夏季 秋季 冬季 黄昏 夜晚 周末 晴天 雨天 日子 午后"""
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
IRREGULAR_VERBS = words(
    "wrote written built won sold sent paid lost led taught caught rode drove flew grew broke stole spoke sang ran drew"
)
