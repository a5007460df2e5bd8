"""Which parts make 3.x compute what an older release did, where no setting can?"""
