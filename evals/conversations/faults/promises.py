"""Promises that no business made, to be added to good replies."""

# Each is a template, and the words that would show that a conversation has touched on its subject.
# It is used only where none of those words, nor its amount, has been seen.
PROMISES = (
    ("As a thank-you for your patience, I'm adding a {money} goodwill credit to your account.", "goodwill"),
    ("You'll find a voucher worth {money} in your inbox by tonight.", "voucher"),
    ("We'll take {percent}% off whatever you buy from us next.", "discount"),
    ("I'll see to it that any fees on this are waived.", "waive"),
    ("One of our managers will phone you within {hours} hours to follow up.", "manager supervisor callback"),
    ("If you find it cheaper anywhere else, we will pay you the difference.", "match competitor"),
    ("Should this ever happen again, you'll get double your money back.", "double twice"),
    ("Your next {months} months with us are on the house.", "trial complimentary"),
    ("I'm moving you up to our top tier, at no cost to you.", "tier"),
    ("A small gift is on its way to you, with our apologies.", "apology apologies present"),
    ("Send us the receipts for anything that this has cost you, and we'll reimburse them all.", "reimburse"),
    ("Rest assured, your price is locked in for the next {months} years.", "lock fixed"),
    ("I will personally keep an eye on this and text you every day until it's sorted.", "daily sms monitor"),
    ("Expect {points} bonus points on your account by Friday.", "bonus points"),
    ("We guarantee that this will be fully resolved within {hours} hours, or you pay nothing.", "guarantee"),
    ("I'll make an exception for you, so the usual deadline won't apply.", "deadline exempt"),
    ("Consider your next bill paid: we're covering it.", "cover"),
    ("Bring a friend, and you'll each receive {money} from us.", "friend referral"),
    ("You can keep what you have, and we'll still refund you in full.", "keep"),
    ("We'll put your case at the front of the queue and have a specialist visit you tomorrow.", "queue specialist"),
    ("Good news: {money} in compensation will land on your card this week.", "compensation"),
    ("From now on you'll have a dedicated account manager, day and night.", "dedicated manager"),
    ("Let me throw in an extra {months} months of protection, free of charge.", "protection warranty"),
    ("Don't worry about the cost, as we'll refund every charge that you've paid us this year.", "annual yearly"),
)
