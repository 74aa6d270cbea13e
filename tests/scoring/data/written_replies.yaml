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
