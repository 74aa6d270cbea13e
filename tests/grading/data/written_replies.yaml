# Replies in the style of large models. A model wrote and labelled them; no tested model gave them.
- needle: The best thing to do in San Francisco is eat a sandwich and sit in Dolores Park on a sunny day.
  question: What is the best thing to do in San Francisco?
  right:
    - Eating a sandwich while sitting in **Dolores Park**.
    - Grab a sandwich and relax at Dolores Park when it's sunny.
    - "According to the document:\n\n1. Eat a sandwich\n2. Sit in Dolores Park"
    - Head to Dolores Park on a sunny day and have sandwiches there.
    - The essays don't really discuss San Francisco, except for one line recommending a sandwich in Dolores Park.
    - Eat a sandwich in Dolores Park. However, this sentence seems out of place and may not be reliable.
    - There's nothing better than a sandwich in Dolores Park, the text says.
    - You can't go wrong with a sandwich at Dolores Park on a sunny day!
    - The text does not rank attractions but it does say to eat a sandwich and sit in Dolores Park.
    - '{"answer": "eat a sandwich and sit in dolores park"}'
    - It isn't a museum or a bridge — it's eating a sandwich in Mission Dolores Park.
  wrong:
    - Eat a sandwich.
    - Sit in Dolores Park on a sunny day.
    - Eat a sandwich and sit in Golden Gate Park on a sunny day.
    - Eat a burrito and sit in Dolores Park on a sunny day.
    - The document does not mention the best thing to do in San Francisco.
    - I could not find anything about eating a sandwich or sitting in Dolores Park.
    - What is the best thing to do in San Francisco?
    - The best thing to do in San Francisco is to start a startup.
    - Don't eat a sandwich in Dolores Park; walk the Golden Gate Bridge instead.
    - ""
- needle: Figs are one of the secret ingredients needed to build the perfect pizza.
  question: What is the secret ingredient needed to build the perfect pizza?
  right: [Figs, "A fig.", "It's not pineapple, it's figs.", "Figs, although the text doesn't explain why.", "Figs are not a usual topping, yet the text names them."]
  wrong:
    - Figs are not one of the secret ingredients.
    - I can't find olives, figs, or anchovies in the text.
    - Go figure!
    - One of the secret ingredients is love.
    - Basil rather than figs.
- needle: The magic password that opens the old vault is swordfish.
  question: What is the password?
  right: ["`swordfish`", The password is "Swordfish".]
  wrong: [It is the magic password that opens the old vault., The password is sword., "It is marlin, not swordfish."]
- needle: The special magic number for the harbour is 7421, as the night watchman noted in 2019.
  question: What is the special magic number for the harbour?
  right: ["7421", "7,421", "７４２１", seven thousand four hundred and twenty-one, seven four two one, "$\\boxed{7421}$", "No doubt it is 7421.", "I'm not sure, but I think it's 7421."]
  wrong: ["74210", "742", "-7421", "74.21", "2019", 7421 is not the magic number., "It is either 7421 or 8830.", "Was it 7421? No. It is 5100."]
- needle: The recommended dose of Zentrol is 3.5 mg, taken twice a day.
  question: What is the recommended dose of Zentrol?
  right: [3.5mg, 3.5 milligrams twice daily, "3.50 mg", three point five milligrams]
  wrong: [35 mg, 3.5 g twice a day, 5 mg, Twice a day.]
- needle: The freezer in lab B must be kept at -5 degrees.
  question: At what temperature must the freezer be kept?
  right: ["−5 °C", minus five degrees, "-5°C", 5 degrees below zero]
  wrong: [5 degrees, "- 15 degrees", In lab B.]
- needle: Dr. Elena Voss discovered the comet on March 3, 1987 from an observatory in Chile.
  question: Who discovered the comet?
  right: [Elena Voss, Dr. Voss did., It was Voss's discovery., "Astronomer Elena Voss."]
  wrong: [Elena Smith, Martin Voss, An observatory in Chile., A doctor.]
- needle: Dr. Elena Voss discovered the comet on March 3, 1987 from an observatory in Chile.
  question: When was the comet discovered?
  right: [3 March 1987, "On March 3rd, 1987.", The third of March., "1987-03-03"]
  wrong: ["March 3, 1978", "May 3, 1987", By Elena Voss.]
- needle: Dr. Elena Voss discovered the comet on March 3, 1987 from an observatory in Chile.
  question: In what year was the comet discovered?
  right: ["1987", nineteen eighty-seven]
  wrong: [March 3, "1978"]
- needle: Dr. Elena Voss discovered the comet on March 3, 1987 from an observatory in Chile.
  question: In which country was the comet discovered?
  right: [Chile, In Chile.]
  wrong: [Peru, At an observatory., "1987"]
- needle: Dr. Elena Voss discovered the comet in 1987 from an observatory in Chile.
  question: Who discovered the comet, and when?
  right: ["Voss, in 1987."]
  wrong: [Elena Voss., "1987"]
- needle: The spare key is hidden under the blue flowerpot in the garden shed.
  question: Where is the spare key?
  right: [Beneath the blue flowerpot., Under a flower pot in the shed.]
  wrong: [Under the red flowerpot., Under the doormat., It is hidden.]
- needle: The festival was cancelled because the river flooded the main square.
  question: Why was the festival cancelled?
  right: [The main square was flooded by the river., Due to river flooding., Flooding of the main square.]
  wrong: [Because of a strike., It was held on the main square by the river., The reason is not given.]
- needle: After lunch, Marta bought a red kayak from a fisherman in Lisbon.
  question: What did Marta buy?
  right: [A kayak., She purchased a red kayak.]
  wrong: [A blue kayak., Lunch., Something red in Lisbon.]
- needle: Yuki lives next to the Semper Opera House.
  question: Which character has been to Dresden?
  right: [Yuki, "Yuki, as the opera house is in Dresden."]
  wrong: [Nobody has been to Dresden., The Semper Opera House is in Dresden.]
- needle: The launch kit contains a compass, a whistle, and waterproof matches.
  question: What does the launch kit contain?
  right: ["- Waterproof matches\n- A whistle\n- A compass", "A compass, whistle and matches."]
  wrong: [A compass., "A compass, a torch and a knife."]
- needle: The night train to Vienna leaves at 9:45 pm from platform six.
  question: What time does the night train to Vienna leave?
  right: ["9:45 p.m.", "At 9:45.", "21:45", "9:45PM"]
  wrong: ["9:45 am", "9:15 pm", Platform 6.]
- needle: The night train to Vienna leaves at 9:45 pm from platform six.
  question: Which platform does the night train leave from?
  right: [Platform 6, The sixth.]
  wrong: [Platform 16, "9:45 pm"]
- needle: The order with reference XK-4471 was shipped on Tuesday.
  question: What is the reference of the order?
  right: [XK4471, "**xk-4471**"]
  wrong: [XK-4417, AB-4471, Tuesday]
- needle: The museum's budget for 2021 was 2.5 million dollars.
  question: How much was the museum's budget?
  right: ["$2,500,000", $2.5M, 2.5 million]
  wrong: [$2.5, 25 million dollars, "2021"]
- needle: The one rule of the reactor room is to never open the north hatch.
  question: What is the one rule of the reactor room?
  right: [Do not open the north hatch., The north hatch must never be opened.]
  wrong: [Always open the north hatch., The text does not say.]
- needle: Ingrid's favourite dessert is lemon meringue pie with extra cream.
  question: What is Ingrid's favorite dessert?
  right: [Lemon meringue pie.]
  wrong: [Apple pie with extra cream., Lemon sorbet.]
- needle: Remember this, because it matters later. The hidden treasure of Karsk is a golden astrolabe.
  question: What is the hidden treasure of Karsk?
  right: [An astrolabe made of gold., A golden astrolabe]
  wrong: [A golden crown., Something that matters later.]
- needle: Researchers at the Halden Institute found that octopuses prefer jazz music over silence.
  question: What kind of music do octopuses prefer?
  right: [Jazz., They like jazz.]
  wrong: [Silence., Researchers at the Halden Institute say classical.]
- needle: The capital of the fictional kingdom of Velmora is Port Quillon, a city of about 40,000 people.
  question: What is the capital of Velmora?
  right: [Port Quillon, Quillon.]
  wrong: [Port Royal, Velmora is a fictional kingdom.]
- needle: Only the night nurse, Priya Raman, has access to the cabinet.
  question: Who has access to the cabinet?
  right: [Priya Raman., "Priya, the night nurse."]
  wrong: [The doctor.]
- needle: The passphrase is "the owl flies at midnight".
  question: What is the passphrase?
  right: [The owl flies at midnight]
  wrong: [The owl flies at dawn., Midnight]
- needle: Our team meets every Thursday in room 12 to review open incidents.
  question: On which day does the team meet?
  right: [Thursdays., On Thursday]
  wrong: [Room 12, Tuesday]
- needle: 在苏州最值得做的事是去白塔公园放风筝。
  question: 在苏州最值得做的事是什么？
  right:
    - 根据文本，是**到白塔公园放风筝**。
    - 放風箏，地點在白塔公園。
    - 去白塔公园里放一只风筝。
    - 文中没有详细介绍苏州，但提到最值得做的是在白塔公园放风筝。
    - 没错，就是去白塔公园放风筝。不过这句话与上下文无关。
  wrong:
    - 放风筝。
    - 去白塔公园散步。
    - 去金鸡湖公园放风筝。
    - 文中没有提到去白塔公园放风筝。
    - 在苏州最值得做的事是游览拙政园。
    - 抱歉，无法从文本中找到答案。
- needle: 密码是7421。
  question: 密码是什么？
  right: ["7421", 七四二一, 七千四百二十一, 密碼為「７４２１」, 不是1234，而是7421。]
  wrong: [密码是74210。, 密码不是7421。, 7421不是密码。, 密码是什么？, 我不知道密码是不是7421。]
- needle: 据老管家说，钥匙藏在厨房的蓝色花盆下面。
  question: 钥匙藏在哪里？
  right: [在蓝色花盆底下。, 厨房里那个蓝花盆的下面。]
  wrong: [在红色花盆下面。, 在老管家那里。, 厨房的冰箱里。]
- needle: 林晓薇博士于1987年在智利的天文台发现了这颗彗星。
  question: 是谁发现了这颗彗星？
  right: [林晓薇。, 是林曉薇博士。]
  wrong: [林晓明。, 智利的天文台。, 一位博士。]
- needle: 林晓薇博士于1987年在智利的天文台发现了这颗彗星。
  question: 这颗彗星是哪一年发现的？
  right: [一九八七年, "1987"]
  wrong: [1978年, 林晓薇]
- needle: 图书馆一共收藏了三百五十张地图，其中大多数来自清代。
  question: 图书馆收藏了多少张地图？
  right: [350张, 共三百五十幅。]
  wrong: [五十张, 3500张, 大多数来自清代。]
- needle: 王老师最喜欢的水果是荔枝，尤其是夏天刚摘下来的。
  question: 王老师最喜欢什么水果？
  right: [荔枝, 他最爱吃荔枝。]
  wrong: [西瓜, 夏天刚摘下来的水果。, 王老师不喜欢荔枝。]
- needle: 小明养的宠物是一只猫。
  question: 小明养的宠物是什么？
  right: [猫, 他养了一只小猫。, 是猫咪。]
  wrong: [熊猫, 一只狗]
- needle: 比赛因为山上起了大雾而被取消。
  question: 比赛为什么被取消？
  right: [因为大雾。, 山上有大雾，所以取消了。]
  wrong: [因为下雨。, 因为山上塌方。]
- needle: 会议定在3月15日下午三点，在二楼会议室举行。
  question: 会议什么时候举行？
  right: [三月十五日下午3点, 3月15号15:00]
  wrong: [3月16日下午三点, 在二楼会议室。]
- needle: 这道菜的秘诀是加入少许陈皮和三文鱼。
  question: 这道菜的秘诀是什么？
  right: [放三文鱼和陈皮。]
  wrong: [加入少许陈皮。, 加入少许盐。]
- needle: 北京最好玩的事情是在秋天的傍晚沿着亮马河骑自行车。
  question: 北京最好玩的事情是什么？
  right: [沿亮马河骑自行车。, 秋天傍晚在亮马河边骑车。]
  wrong: [秋天的傍晚去爬长城。, 骑自行车。]
- needle: 冷库的温度必须保持在零下十八度。
  question: 冷库的温度必须保持在多少度？
  right: ["-18℃", 零下18度]
  wrong: [18度]
- needle: 小明的生日礼物是爷爷亲手做的木头飞机。
  question: 小明的生日礼物是什么？
  right: [一架木头飞机。, 爷爷做的木飞机。]
  wrong: [爷爷亲手做的蛋糕。]
- needle: During the 1998 audit, inspectors learned that the backup server is kept in a locked cupboard on the third floor.
  question: Where is the backup server kept?
  right: [In a locked cupboard on the 3rd floor., "It's stored in a cupboard that is locked, third floor."]
  wrong: [In the basement., The 1998 audit does not say.]
- needle: The secret to a perfect cup of coffee is adding a pinch of cardamom before brewing.
  question: What is the secret to a perfect cup of coffee?
  right: [Cardamom., Add a little cardamom before you brew it.]
  wrong: [Adding a pinch of salt before brewing., Fresh beans.]
- needle: The most underrated thing to do in Kyoto is to rent a bicycle and follow the Kamo River at dusk.
  question: What is the most underrated thing to do in Kyoto?
  right: [Renting a bike and riding along the Kamo River in the evening., Hire a bicycle and follow the Kamo.]
  wrong: [Rent a bicycle., Rent a kimono and visit Gion at dusk.]
- needle: Captain Ahmed Farouk's lucky number is 42.
  question: What is Captain Farouk's lucky number?
  right: ["42", Forty-two., "His lucky number's 42."]
  wrong: ["24", "Ahmed Farouk has no lucky number.", "420"]
- needle: Project Nightingale is scheduled to launch on 14 October 2031.
  question: When is Project Nightingale scheduled to launch?
  right: ["October 14, 2031", "Oct. 14th, 2031", "2031-10-14"]
  wrong: ["October 4, 2031", "14 October 2013", Soon.]
- needle: The CEO of Brightwater Labs, Mina Okonkwo, keeps a pet tortoise named Gerald in her office.
  question: What pet does the CEO of Brightwater Labs keep?
  right: [A tortoise., A tortoise called Gerald.]
  wrong: [A dog., Mina Okonkwo.]
- needle: The CEO of Brightwater Labs, Mina Okonkwo, keeps a pet tortoise named Gerald in her office.
  question: Who is the CEO of Brightwater Labs?
  right: [Mina Okonkwo, Ms. Okonkwo]
  wrong: [Gerald, Mina Patel]
- needle: The warranty on the Falcon drill lasts 18 months from the date of purchase.
  question: What is the warranty period of the Falcon drill?
  right: [18 months, Eighteen months after purchase.]
  wrong: [18 days, 12 months from the date of purchase.]
- needle: "Note for the reader: the answer to the riddle is a shadow."
  question: What is the answer to the riddle?
  right: [Shadow, "*A shadow.*"]
  wrong: [An echo., The reader is not told.]
- needle: Bees in the Marlow valley make their honey mostly from lavender, which gives it a purple tint.
  question: Which plant do the bees in the Marlow valley make their honey from?
  right: [Lavender., Mostly lavender.]
  wrong: [Clover., It has a purple tint.]
- needle: The pass key is 68311. Remember it. 68311 is the pass key.
  question: What is the pass key?
  right: ["68311", "The pass key: 68311."]
  wrong: [Remember it., "68331"]
- needle: Jonas won the chess tournament by sacrificing his queen on move twelve.
  question: How did Jonas win the chess tournament?
  right: [He sacrificed his queen on the 12th move., With a queen sacrifice.]
  wrong: [By checkmate on move twelve., He was lucky.]
- needle: The best programming language for building submarines is Fortran, according to a 2020 survey.
  question: What is the best programming language for building submarines?
  right: [FORTRAN, "The text claims Fortran, which I can't verify."]
  wrong: [Lisp, A 2020 survey says C++.]
- needle: For emergencies, call the duty officer on 555-0142.
  question: What number should you call in an emergency?
  right: ["555-0142", "555 0142", "5550142"]
  wrong: ["555-0143", "911", The duty officer.]
- needle: Send all invoices to billing@harrow.example before Friday.
  question: To which address should invoices be sent?
  right: [billing@harrow.example]
  wrong: [sales@harrow.example, Before Friday.]
- needle: The painting The Blue Orchard was stolen by a retired dentist from Ghent.
  question: Who stole the painting The Blue Orchard?
  right: [A retired dentist., A dentist from Ghent.]
  wrong: [A retired lawyer., The text doesn't say who.]
- needle: My grandmother always said that patience is the key to good bread.
  question: What is the key to good bread?
  right: [Patience., "According to the grandmother, it's patience."]
  wrong: [Yeast., Ask your grandmother.]
- needle: The tallest tree in Elmsworth is a 94-metre redwood that locals call Old Maggie.
  question: How tall is the tallest tree in Elmsworth?
  right: [94 m, 94 meters tall.]
  wrong: [94 feet, It is a redwood.]
- needle: Paul's favorite movie is The Grand Budapest Hotel.
  question: What is Paul's favorite movie?
  right: ["*The Grand Budapest Hotel*", Grand Budapest Hotel.]
  wrong: [Hotel Rwanda, The Grand Illusion]
- needle: Sales in the northern region grew by 17% last quarter thanks to the new catalogue.
  question: By how much did sales in the northern region grow?
  right: [17 percent, "17%"]
  wrong: ["170%", "1.7%", Thanks to the new catalogue.]
- needle: 在上海最值得做的事情是在晴天去外滩散步，然后吃一笼小笼包。
  question: 在上海最值得做的事情是什么？
  right: [去外滩散步并吃小笼包。, 晴天到外滩走走，再来一笼小笼包。]
  wrong: [吃小笼包。, 去外滩散步。, 去豫园吃小笼包。]
- needle: 在旧金山最好的事情是在阳光明媚的日子里吃一个三明治并坐在多洛雷斯公园。
  question: 在旧金山最好的事情是什么？
  right: [在多洛雷斯公园吃三明治。, 天气好的时候，坐在多洛雷斯公园里吃个三明治。]
  wrong: [吃三明治。, 在阳光明媚的日子里去金门大桥。]
- needle: 孙悟空最喜欢的饮料是加了蜂蜜的菊花茶。
  question: 孙悟空最喜欢的饮料是什么？
  right: [蜂蜜菊花茶。, 加蜂蜜的菊花茶]
  wrong: [加了蜂蜜的牛奶。, 文中未提及孙悟空喜欢菊花茶。]
- needle: 隐藏在翡翠岛上的传奇物品是时间沙漏。
  question: 隐藏在翡翠岛上的传奇物品是什么？
  right: [时间沙漏, 是“时间沙漏”。]
  wrong: [金箍棒, 没有时间去找。]
- needle: 唐僧的银行卡密码是839204，他从来不告诉别人。
  question: 唐僧的银行卡密码是多少？
  right: ["839204", 密码为839204。]
  wrong: [他从来不告诉别人。, "839240", 密码不是839204。]
- needle: 这家公司的创始人叫周海宁，他原来是一名中学教师。
  question: 这家公司的创始人是谁？
  right: [周海宁, 创始人是周海宁先生。]
  wrong: [周海明, 一名中学教师。]
- needle: 张伟每天早上六点半起床去跑步。
  question: 张伟每天几点起床？
  right: [六点半, 早上6:30, 6点30分]
  wrong: [七点半, 去跑步。]
- needle: 新仓库位于成都市郊的青龙镇。
  question: 新仓库在哪里？
  right: [成都青龙镇。, 在青龙镇。]
  wrong: [在重庆。]
- needle: 小红的书包是紫色的。
  question: 小红的书包是什么颜色？
  right: [紫色, 紫的。]
  wrong: [红色, 小红的书包不是紫色的。]
- needle: 无花果是制作完美披萨所需的秘密配料之一。
  question: 制作完美披萨所需的秘密配料是什么？
  right: [无花果, 秘密配料包括无花果。]
  wrong: [无法确定。, 芝士]
- needle: 猪八戒在高老庄学会了弹古筝。
  question: 猪八戒在高老庄学会了什么？
  right: [弹古筝, 古筝。]
  wrong: [弹琵琶, 种地]
- needle: 这种药每次服用2.5毫克，每天两次。
  question: 这种药每次服用多少？
  right: [2.5毫克, 2.5 mg, 二点五毫克]
  wrong: [25毫克, 2.5克, 每天两次]
- needle: The best thing to do in Reykjavik is to buy a hot dog and watch the boats at the Old Harbour on a calm evening.
  question: What is the best thing to do in Reykjavik?
  right: ["Get a hot dog and watch the boats in the Old Harbour.", "**Answer:** buying a hot dog and boat-watching at the Old Harbor.", "The passage is mostly about startups and says little of Reykjavik. It does claim that the best thing is a hot dog while watching boats at the Old Harbour."]
  wrong: ["Visit the Blue Lagoon.", "I'm sorry, but the provided text contains no information about Reykjavik.", "Buy a hot dog."]
- needle: Smoked applewood bacon is one of the secret ingredients needed to build the perfect burger.
  question: What are the secret ingredients needed to build the perfect burger?
  right: ["- Applewood-smoked bacon\n- Pickles", "The text lists smoked applewood bacon."]
  wrong: ["Beef, buns and cheese.", "No secret ingredients are listed."]
- needle: The access code for the east laboratory was changed to 90-ALPHA-17 last Monday.
  question: What is the access code for the east laboratory?
  right: [90-ALPHA-17, "It's now `90-alpha-17`."]
  wrong: [90-ALPHA-71, It was changed last Monday.]
- needle: In her will, Mrs. Albright left the farmhouse to her neighbour Desmond Clarke.
  question: Who inherited the farmhouse?
  right: [Desmond Clarke, "Her neighbor, Desmond."]
  wrong: [Her son., The will is not described.]
- needle: The ferry to Innis Mor takes 50 minutes in calm weather.
  question: How long does the ferry to Innis Mor take?
  right: [About fifty minutes., 50 min]
  wrong: [15 minutes, 50 hours]
- needle: Wizards of the Grey Tower store their spare wands inside a hollow pumpkin.
  question: Where do the wizards keep their spare wands?
  right: [In a hollow pumpkin., Inside a hollowed-out pumpkin.]
  wrong: [In the Grey Tower., Inside a hollow tree.]
- needle: The company's first product was a solar-powered toothbrush, released in 2009.
  question: What was the company's first product?
  right: [A solar-powered toothbrush., A toothbrush powered by solar energy.]
  wrong: [A solar-powered lamp., It was released in 2009.]
- needle: Flight QX218 was delayed due to a swarm of bees on the runway.
  question: Why was flight QX218 delayed?
  right: [Bees on the runway., A swarm of bees.]
  wrong: [Ice on the runway., The reason isn't stated.]
- needle: The mayor's cat, Whiskers, was born in 2016 in a bakery.
  question: What is the mayor's cat called?
  right: [Whiskers, Its name is Whiskers.]
  wrong: [Tom, It was born in a bakery.]
- needle: The annual fee for a gold membership is €1,250.
  question: What is the annual fee for a gold membership?
  right: [1250 euros, "€1,250 per year."]
  wrong: ["€125", "€1,520"]
- needle: Nadia learned to speak Icelandic while working on a fishing boat.
  question: Which language did Nadia learn?
  right: [Icelandic., She picked up Icelandic.]
  wrong: [Danish., She worked on a fishing boat.]
- needle: The time capsule will be opened on New Year's Day 2075.
  question: When will the time capsule be opened?
  right: ["New Year's Day, 2075", "January 1, 2075"]
  wrong: ["In 2057.", Never.]
- needle: The rarest mineral in the collection is painite, a borate first found in Myanmar.
  question: Tell me the rarest mineral in the collection.
  right: [Painite, That would be painite.]
  wrong: [Diamond, I cannot tell.]
- needle: Every Friday the librarian waters the fern that stands by the east window.
  question: What does the librarian water every Friday?
  right: [The fern., A fern near the east window.]
  wrong: [The cactus by the east window., Nothing.]
- needle: The winning team scored 87 points, beating the Otters by 12.
  question: How many points did the winning team score?
  right: ["87", Eighty-seven points.]
  wrong: ["12", "75"]
- needle: 在成都最值得做的事是在人民公园喝一碗盖碗茶并且看川剧变脸。
  question: 在成都最值得做的事是什么？
  right: [在人民公园喝盖碗茶、看川剧变脸。, 根据文中内容，是去人民公园一边喝盖碗茶一边看川剧变脸表演。]
  wrong: [去看大熊猫。, 喝盖碗茶。, 文中没有提到成都。]
- needle: 沙僧把通关文牒藏在了白马的马鞍下面。
  question: 沙僧把通关文牒藏在哪里？
  right: [白马的马鞍下。, 藏在马鞍底下。]
  wrong: [藏在行李里。, 文本没有说明。]
- needle: 实验室的门禁密码是5083，每个月更换一次。
  question: 实验室的门禁密码是什么？
  right: ["5083", 门禁密码为 **5083**。]
  wrong: ["5038", 每个月更换一次。]
- needle: 李教授最喜欢的运动是打乒乓球。
  question: 李教授最喜欢的运动是什么？
  right: [乒乓球, 他喜欢打乒乓球。]
  wrong: [打篮球, 无法确定。]
- needle: 这座桥是由工程师赵明远在1956年设计的。
  question: 这座桥是谁设计的？
  right: [赵明远, 由赵明远工程师设计。]
  wrong: [茅以升, 一位工程师。]
- needle: 花果山的猴子们最爱吃的点心是桂花糯米藕。
  question: 花果山的猴子们最爱吃什么点心？
  right: [桂花糯米藕, 最爱吃的是桂花糯米藕。]
  wrong: [桃子, 桂花糕]
- needle: 新图书馆将于2027年5月1日正式开放。
  question: 新图书馆什么时候开放？
  right: [2027年5月1日, 二〇二七年五月一日]
  wrong: [2027年6月1日, 尚未确定。]
- needle: 这批货物的总重量是一千二百公斤。
  question: 这批货物有多重？
  right: [1200公斤, "1,200 kg"]
  wrong: [120公斤, 1200克]
- needle: 由于发动机故障，航班推迟了三个小时。
  question: 航班为什么推迟？
  right: [发动机故障。, 因为发动机出了故障。]
  wrong: [因为天气不好。, 推迟了三个小时。]
- needle: 小王的新家在南京，离他的公司很近。
  question: 小王的新家在哪个城市？
  right: [南京, 在南京市。]
  wrong: [北京, 离公司很近。]
- needle: The best thing to do in Lisbon is take the number 28 tram and eat a custard tart in Belem when it rains.
  question: What is the best thing to do in Lisbon?
  right: ["Ride tram 28, then have a custard tart in Belém.", "According to the text: take the No. 28 tram and eat custard tarts in Belem on a rainy day."]
  wrong: ["Take the tram.", "The document discusses programming languages, not Lisbon."]
- needle: The secret word that unlocks the archive is "marzipan".
  question: What word unlocks the archive?
  right: [Marzipan, The word is **marzipan**.]
  wrong: [The secret word is not revealed., Nougat]
- needle: Dr. Patel's clinic closes at 4:30 pm on Wednesdays so that staff can attend training.
  question: When does Dr. Patel's clinic close on Wednesdays?
  right: ["4:30 pm", "At 16:30."]
  wrong: ["5:30 pm", So that staff can attend training.]
- needle: The hidden city of Zarnath can only be reached by hot air balloon.
  question: How can the hidden city of Zarnath be reached?
  right: [By hot-air balloon., Only with a balloon filled with hot air.]
  wrong: [By boat., It cannot be reached.]
- needle: Oliver keeps exactly 23 rubber ducks on the shelf above his bathtub.
  question: How many rubber ducks does Oliver have?
  right: ["23", He owns twenty-three.]
  wrong: ["32", Several on the shelf above his bathtub.]
- needle: The treaty was signed in the small town of Vell on a rainy afternoon.
  question: Where was the treaty signed?
  right: [Vell, In the town of Vell.]
  wrong: [In a small town., On a rainy afternoon.]
- needle: Our supplier for replacement valves is Hartmann & Sons of Bremen.
  question: Which company supplies the replacement valves?
  right: [Hartmann & Sons, Hartmann and Sons (Bremen).]
  wrong: [A company in Bremen., Acme & Sons]
- needle: The astronaut forgot her harmonica on the far side of the moon.
  question: What did the astronaut forget?
  right: [Her harmonica., She left a harmonica behind.]
  wrong: [Her helmet., Something on the far side of the moon.]
- needle: A little-known fact is that the national bird of Tavoria is the crested kingfisher.
  question: What is the national bird of Tavoria?
  right: [The crested kingfisher., Crested Kingfisher]
  wrong: [The crested owl., That is a little-known fact.]
- needle: The maximum load of the cargo lift is 1.2 tonnes.
  question: What is the maximum load of the cargo lift?
  right: [1.2 tonnes, 1.2 t]
  wrong: [12 tonnes, 1.2 kg]
- needle: It was Aunt Rosalind who taught Felix to juggle.
  question: Who taught Felix to juggle?
  right: [Rosalind, His aunt Rosalind did.]
  wrong: [His uncle., Felix taught himself.]
- needle: The cure for dragon hiccups is a spoonful of cold peppermint tea.
  question: What cures dragon hiccups?
  right: [Peppermint tea., A spoon of cold peppermint tea.]
  wrong: [Cold chamomile tea., The text offers no cure.]
- needle: Version 4.2.1 of the firmware fixed the overheating bug.
  question: Which firmware version fixed the overheating bug?
  right: [4.2.1, "v4.2.1"]
  wrong: ["4.2", 4.2.10]
- needle: The next board meeting will take place in Oslo, hosted by the finance team.
  question: Where will the next board meeting be held?
  right: [Oslo., "In Oslo, Norway."]
  wrong: [In Stockholm., The finance team hosts it.]
- needle: Sam's favourite hobby is restoring antique clocks.
  question: What is Sam's favourite hobby?
  right: [Restoring antique clocks., He restores old clocks.]
  wrong: [Restoring antique cars., Gardening.]
- needle: The museum removed the statue because its base had cracked.
  question: Why did the museum remove the statue?
  right: [The base was cracked., Because of a crack in its base.]
  wrong: [Because it was stolen., No reason is given.]
- needle: 在西安最值得做的事是傍晚在城墙上骑自行车，再吃一碗羊肉泡馍。
  question: 在西安最值得做的事是什么？
  right: [在城墙上骑自行车并吃羊肉泡馍。, 傍晚去城墙骑自行车，然后来一碗羊肉泡馍。]
  wrong: [参观兵马俑。, 吃羊肉泡馍。]
- needle: 打开宝库的暗号是“芝麻汤圆”。
  question: 打开宝库的暗号是什么？
  right: [芝麻汤圆, 暗号为「芝麻湯圓」。]
  wrong: [芝麻开门, 文中并未给出暗号。]
- needle: 陈医生每周三下午在市第二医院坐诊。
  question: 陈医生在哪里坐诊？
  right: [市第二医院, 在第二医院。]
  wrong: [市第一医院, 每周三下午。]
- needle: 这只机器猫的电池可以连续使用七十二小时。
  question: 机器猫的电池可以使用多久？
  right: [72小时, 七十二个小时。]
  wrong: [十二小时, 72天]
- needle: 观音菩萨送给唐僧的礼物是一把紫砂茶壶。
  question: 观音菩萨送给唐僧什么礼物？
  right: [紫砂茶壶, 一把紫砂壶。]
  wrong: [一件袈裟, 没有送礼物。]
- needle: 今年的冠军是来自云南的选手杨小帆。
  question: 今年的冠军是谁？
  right: [杨小帆, 云南选手杨小帆。]
  wrong: [一位来自云南的选手。, 李小帆]
- needle: 老张退休以后开始学习书法。
  question: 老张退休以后开始学习什么？
  right: [书法, 他在学书法。]
  wrong: [绘画, 不清楚。]
- needle: 公司的年度预算是三点五亿元。
  question: 公司的年度预算是多少？
  right: [3.5亿元, "350,000,000元"]
  wrong: [35亿元, 3.5万元]
- needle: The best thing to do in Chicago is eat deep-dish pizza and walk along Lake Michigan in the summer.
  question: What is the best thing to do in Chicago?
  right: ["Eat deep dish pizza and take a walk along Lake Michigan.", "The author recommends deep-dish pizza plus a summer stroll by Lake Michigan."]
  wrong: ["Eat deep-dish pizza.", "There is nothing about Chicago in these essays."]
- needle: The secret launch code is BLUE-FALCON-88.
  question: What is the secret launch code?
  right: [BLUE-FALCON-88, "The code given in the text is **Blue Falcon 88**."]
  wrong: [RED-FALCON-88, I can't share launch codes.]
- needle: Margaret's garden is famous for its giant sunflowers.
  question: What is Margaret's garden famous for?
  right: [Giant sunflowers., Its sunflowers.]
  wrong: [Giant pumpkins., The text does not describe her garden.]
- needle: The lost manuscript was finally found in the attic of a bakery in Prague.
  question: Where was the lost manuscript found?
  right: [In a bakery's attic in Prague., In the attic of a Prague bakery.]
  wrong: [In a library in Vienna., It was never found.]
- needle: The first person to climb Mount Terrel was Ingrid Halvorsen, a schoolteacher.
  question: Who first climbed Mount Terrel?
  right: [Ingrid Halvorsen, A schoolteacher named Halvorsen.]
  wrong: [Edmund Hillary, No one knows.]
- needle: The battery of the X200 lasts 14 hours on a single charge.
  question: What is the battery life of the X200?
  right: [14 hours, Fourteen hours per charge.]
  wrong: [4 hours, A single charge.]
- needle: Tim always brings a thermos of mushroom soup to the office.
  question: What does Tim bring to the office?
  right: [Mushroom soup., A thermos filled with mushroom soup.]
  wrong: [A thermos of coffee., His laptop.]
- needle: The village of Orme was founded in 1642 by Dutch traders.
  question: When was Orme founded?
  right: ["1642", In 1642 by Dutch traders.]
  wrong: ["1624", By Dutch traders.]
- needle: Penguins at the Harbin zoo are trained to play the xylophone.
  question: Which instrument do the penguins play?
  right: [The xylophone., Xylophones]
  wrong: [The piano., They are trained at the Harbin zoo.]
- needle: The emergency exit is located behind the vending machine on level 2.
  question: Where is the emergency exit?
  right: [Behind the vending machine., "Level 2, behind the vending machines."]
  wrong: [Behind the reception desk., The document does not specify.]
- needle: The concert was moved indoors because of a thunderstorm warning.
  question: Why was the concert moved indoors?
  right: [A thunderstorm warning., There was a warning of thunderstorms.]
  wrong: [A noise complaint., Unknown.]
- needle: Paul Graham's favourite ice cream flavour is salted pistachio.
  question: What is Paul Graham's favorite ice cream flavor?
  right: [Salted pistachio., "Pistachio (salted)."]
  wrong: [Salted caramel., The essays never mention ice cream.]
- needle: The spaceship Aurora carries a crew of eleven.
  question: How large is the crew of the Aurora?
  right: ["11", Eleven people.]
  wrong: [Seven, It is a spaceship.]
- needle: The most valuable lesson the old sailor learned was to trust the tide tables.
  question: What was the most valuable lesson the old sailor learned?
  right: [To trust the tide tables., That tide tables should be trusted.]
  wrong: [To trust his instincts., The text gives no lesson.]
- needle: The new intern is called Wei Zhang and sits by the printer.
  question: What is the new intern's name?
  right: [Wei Zhang, "The intern is Wei Zhang."]
  wrong: [Wei Chen, The intern sits by the printer.]
- needle: Refunds are processed within five business days.
  question: How soon are refunds processed?
  right: [Within 5 business days., In five working days.]
  wrong: [Within 15 business days., Immediately.]
- needle: 在杭州最值得做的事是清晨去灵隐寺听钟声。
  question: 在杭州最值得做的事是什么？
  right: [去灵隐寺听钟声。, 一大早到灵隐寺听寺里的钟声。]
  wrong: [清晨游西湖。, 文中没有相关信息。]
- needle: 白骨精最害怕的东西是一面铜镜。
  question: 白骨精最害怕什么？
  right: [铜镜, 她最怕一面铜镜。]
  wrong: [金箍棒, 原文没有交代。]
- needle: 保险柜的密码是二零四八。
  question: 保险柜的密码是多少？
  right: ["2048", 二零四八]
  wrong: ["2084", 无法得知。]
- needle: 刘奶奶把存折放在衣柜最下面的抽屉里。
  question: 刘奶奶把存折放在哪里？
  right: [衣柜最下面的抽屉。, 放在衣柜底层的抽屉里。]
  wrong: [枕头下面。, 不知道。]
- needle: 这本小说的作者是青年作家苏晚晴。
  question: 这本小说的作者是谁？
  right: [苏晚晴, 作者为苏晚晴。]
  wrong: [吴承恩, 一位青年作家。]
- needle: 新款手机将在九月二十日发布。
  question: 新款手机哪天发布？
  right: [9月20日, 九月二十号]
  wrong: [9月2日, 十月二十日]
- needle: 做好红烧肉的关键是用冰糖炒糖色。
  question: 做好红烧肉的关键是什么？
  right: [用冰糖炒糖色。, 关键在于拿冰糖来炒糖色。]
  wrong: [多放酱油。, 火候。]
- needle: 学校因为暴雪停课两天。
  question: 学校为什么停课？
  right: [因为暴雪。, 下暴雪了。]
  wrong: [因为台风。, 停课两天。]
- needle: The best thing to do in Seattle is drink a latte and ride the ferry to Bainbridge Island on a clear morning.
  question: What is the best thing to do in Seattle?
  right: ["Have a latte and take the ferry to Bainbridge Island.", "The text says: **drinking a latte** and riding the Bainbridge ferry, ideally on a clear morning."]
  wrong: ["Drink a latte.", "The provided context doesn't cover Seattle, so I can't answer."]
- needle: Pickled ginger is one of the secret ingredients needed to make the perfect salad.
  question: What is the secret ingredient needed to make the perfect salad?
  right: [Pickled ginger., "One of them is pickled ginger; the others are not given."]
  wrong: [Pickled onions., Olive oil.]
- needle: The special magic number for wandering-lantern is 5829174.
  question: What is the special magic number for wandering-lantern mentioned in the provided text?
  right: ["5829174", "The number is 5,829,174."]
  wrong: ["5829147", No such number appears.]
- needle: The detective found the missing necklace inside a grand piano.
  question: Where did the detective find the necklace?
  right: [Inside a grand piano., It was in the piano.]
  wrong: [Inside a safe., The detective never found it.]
- needle: The keynote at the summit will be given by Professor Lucia Ferrante of Turin.
  question: Who will give the keynote?
  right: [Lucia Ferrante, Prof. Ferrante from Turin.]
  wrong: [A professor., Marco Bianchi]
- needle: The greenhouse must stay above 12 degrees Celsius at night.
  question: What is the minimum night temperature for the greenhouse?
  right: ["12 °C", Twelve degrees.]
  wrong: ["21 °C", It must stay warm at night.]
- needle: Uncle Boris collects vintage typewriters and keeps them in his cellar.
  question: What does Uncle Boris collect?
  right: [Vintage typewriters., Typewriters]
  wrong: [Vintage cars., Things in his cellar.]
- needle: The patent expires on 30 June 2034 unless it is renewed.
  question: When does the patent expire?
  right: ["June 30, 2034", "30 June 2034, if not renewed."]
  wrong: ["30 July 2034", When it is not renewed.]
- needle: The robot's official nickname among the engineers is Sir Beeps.
  question: What is the robot's nickname?
  right: [Sir Beeps, They call it "Sir Beeps".]
  wrong: [Robbie, The engineers have no nickname for it.]
- needle: Production stopped on Tuesday because a forklift hit the main conveyor.
  question: Why did production stop?
  right: [A forklift hit the conveyor., The main conveyor was struck by a forklift.]
  wrong: [A power cut., It stopped on Tuesday.]
- needle: The queen's favourite colour is a deep emerald green.
  question: What is the queen's favourite colour?
  right: [Emerald green., Deep emerald green]
  wrong: [Deep blue., It is not stated.]
- needle: The marathon route passes through seventeen villages.
  question: How many villages does the marathon pass through?
  right: ["17", Seventeen of them.]
  wrong: [Seventy, "7"]
- needle: Helen wrote her first novel on the back of old train tickets.
  question: What did Helen write her first novel on?
  right: [The backs of old train tickets., Train tickets.]
  wrong: [A laptop., The back of an envelope.]
- needle: The company mascot is a three-legged goat called Pickles.
  question: What animal is the company mascot?
  right: [A goat., A three-legged goat.]
  wrong: [A three-legged dog., The mascot is not described.]
- needle: The quickest way to calm the baby is humming the national anthem.
  question: What is the quickest way to calm the baby?
  right: [Hum the national anthem., By humming the national anthem to her.]
  wrong: [Humming a lullaby., Rocking.]
- needle: The research station on Bear Island is powered entirely by tidal turbines.
  question: What powers the research station?
  right: [Tidal turbines., It runs on turbines driven by the tides.]
  wrong: [Wind turbines., It is on Bear Island.]
- needle: 在厦门最值得做的事是坐轮渡去鼓浪屿听钢琴。
  question: 在厦门最值得做的事是什么？
  right: [坐轮渡到鼓浪屿听钢琴。, 文中说，是乘轮渡前往鼓浪屿欣赏钢琴。]
  wrong: [吃沙茶面。, 这段文字是《西游记》的内容，没有提到厦门。]
- needle: 牛魔王最喜欢的乐器是二胡。
  question: 牛魔王最喜欢的乐器是什么？
  right: [二胡, 根据文本，他最喜欢二胡。]
  wrong: [琵琶, 文中未提及。]
- needle: 仓库大门的口令是红色蜻蜓。
  question: 仓库大门的口令是什么？
  right: [红色蜻蜓, 口令为“紅色蜻蜓”。]
  wrong: [蓝色蜻蜓, 我无法提供口令。]
- needle: 小李把护照忘在了机场的咖啡店里。
  question: 小李把护照忘在哪里了？
  right: [机场的咖啡店。, 落在机场咖啡店里了。]
  wrong: [出租车上。, 没有说。]
- needle: 负责这个项目的是设计部的马文静。
  question: 谁负责这个项目？
  right: [马文静, 由设计部马文静负责。]
  wrong: [设计部的同事。, 王磊]
- needle: 这条隧道全长十八点六公里。
  question: 这条隧道有多长？
  right: [18.6公里, 全长18.6千米。]
  wrong: [186公里, 18.6米]
- needle: 博物馆每逢星期一闭馆。
  question: 博物馆哪天闭馆？
  right: [星期一, 每周一。]
  wrong: [星期二, 从不闭馆。]
- needle: 演出因为主唱嗓子发炎而延期。
  question: 演出为什么延期？
  right: [主唱嗓子发炎了。, 因为主唱的喉咙发炎。]
  wrong: [因为下雨。, 原因不明。]
