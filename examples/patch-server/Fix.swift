import Pricing

class FairTill: Till {
    override func price(_ count: Int) -> Int {
        count == 10 ? 9 * centsEach : super.price(count)
    }
}
